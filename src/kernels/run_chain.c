// The entry point of chains, and their reference, which takes an element at a time.
#include "kernels/chain.h"
#include "kernels/geometry.h"
#include "kernels/scalar.h"

static float activate(ActivationKind kind, float x) {
  return plain_activate((Activation){.kind = kind}, x);
}

static float evaluate(const ChainStep *step, const float *values) {
  float a = values[step->operands[0]], b = values[step->operands[1]];
  switch (step->op) {
  case CHAIN_COPY: return a;
  case CHAIN_NEGATE: return -a;
  case CHAIN_ABS: return fabsf(a);
  case CHAIN_SIGN: return fabsf(a) > 0 ? copysignf(1, a) : a;
  case CHAIN_FLOOR: return floorf(a);
  case CHAIN_CEIL: return ceilf(a);
  case CHAIN_ROUND: return nearbyintf(a);
  case CHAIN_ROUND_AWAY: return roundf(a);
  case CHAIN_SATURATE: return plain_saturate(a);
  case CHAIN_SQRT: return sqrtf(a);
  case CHAIN_RSQRT: return 1 / sqrtf(a);
  case CHAIN_EXP: return expf(a);
  case CHAIN_LOG: return logf(a);
  case CHAIN_TANH: return tanhf(a);
  case CHAIN_SIGMOID: return plain_sigmoid(a);
  case CHAIN_ERF: return erff(a);
  case CHAIN_ERFC: return erfcf(a);
  case CHAIN_SWISH: return activate(ACTIVATION_SWISH, a);
  case CHAIN_HARD_SIGMOID: return activate(ACTIVATION_HARD_SIGMOID, a);
  case CHAIN_HARD_SWISH: return activate(ACTIVATION_HARD_SWISH, a);
  case CHAIN_GELU: return activate(ACTIVATION_GELU, a);
  case CHAIN_GELU_TANH: return activate(ACTIVATION_GELU_TANH, a);
  case CHAIN_ADD: return a + b;
  case CHAIN_SUBTRACT: return a - b;
  case CHAIN_MULTIPLY: return a * b;
  case CHAIN_DIVIDE: return a / b;
  case CHAIN_MINIMUM: return plain_minimum(a, b);
  case CHAIN_MAXIMUM: return plain_maximum(a, b);
  case CHAIN_SQUARED_DIFFERENCE: return (a - b) * (a - b);
  case CHAIN_EQUAL: return (float)(a == b);
  case CHAIN_NOT_EQUAL: return (float)(a != b);
  case CHAIN_LESS: return (float)(a < b);
  case CHAIN_LESS_EQUAL: return (float)(a <= b);
  case CHAIN_SELECT: return a != 0 ? b : values[step->operands[2]];
  default: return step->constant;
  }
}

static void store(const ChainOutput *output, int64_t index, float value) {
  float low = output->type == CHAIN_I8 ? INT8_MIN : 0;
  if (output->type == CHAIN_F32)
    ((float *)output->data)[index] = value;
  else if (output->type == CHAIN_I16)
    ((int16_t *)output->data)[index] =
        (int16_t)(isnan(value) ? 0 : plain_clamp(value, INT16_MIN, INT16_MAX));
  else
    ((uint8_t *)output->data)[index] = isnan(value) ? 0 : (int)plain_clamp(value, low, low + 255);
}

static void run_plainly(const ChainF32 *chain) {
  float values[CHAIN_MAX_INPUTS + CHAIN_MAX_STEPS] = {0};
  for (int64_t index = 0, count = shape_count(&chain->shape); index < count; index++) {
    for (int i = 0; i < chain->input_count; i++) {
      const ChainInput *input = &chain->inputs[i];
      int64_t offset = strided_offset(&chain->shape, input->strides, index);
      values[i] = chain_element(input, offset);
    }
    for (int i = 0; i < chain->step_count; i++)
      values[chain->input_count + i] = evaluate(&chain->steps[i], values);
    store(&chain->output, index, values[chain->input_count + chain->step_count - 1]);
  }
}

void chain_f32(const Cpu *cpu, const ChainF32 *chain) {
  if (is_tuned(cpu) && shape_count(&chain->shape))
    TUNED(cpu, chain)(cpu, chain);
  else
    run_plainly(chain);
}
