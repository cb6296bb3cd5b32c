// Building chains.
#include "kernels/chain.h"

#include <math.h>

ChainInput chain_input(const Shape *shape, const Shape *own, const void *data) {
  ChainInput input = {.data = data};
  int64_t stride = 1;
  for (int axis = own->rank - 1; axis >= 0; axis--) {
    if (own->dims[axis] != 1) input.strides[axis + shape->rank - own->rank] = stride;
    stride *= own->dims[axis];
  }
  return input;
}

int chain_append(ChainF32 *chain, ChainStep step) {
  if (chain->step_count < CHAIN_MAX_STEPS) chain->steps[chain->step_count] = step;
  return chain->input_count + chain->step_count++;
}

int chain_append_constant(ChainF32 *chain, float value) {
  return chain_append(chain, (ChainStep){CHAIN_CONSTANT, .constant = value});
}

static int append_with_constant(ChainF32 *chain, ChainOp op, int operand, float constant) {
  return chain_append(chain, (ChainStep){op, {operand, chain_append_constant(chain, constant)}, 0});
}

int chain_append_activation(ChainF32 *chain, Activation activation, int operand) {
  if (activation.kind == ACTIVATION_CLAMP) {
    operand = append_with_constant(chain, CHAIN_MAXIMUM, operand, activation.low);
    if (activation.high == INFINITY) return operand;
    return append_with_constant(chain, CHAIN_MINIMUM, operand, activation.high);
  }
  if (activation.kind == ACTIVATION_LEAKY_RELU) {
    int is_low = append_with_constant(chain, CHAIN_LESS_EQUAL, operand, 0);
    int leaked = append_with_constant(chain, CHAIN_MULTIPLY, operand, activation.alpha);
    return chain_append(chain, (ChainStep){CHAIN_SELECT, {is_low, leaked, operand}, 0});
  }
  static const ChainOp ops[ACTIVATION_COUNT] = {[ACTIVATION_NONE] = CHAIN_COPY,
                                                [ACTIVATION_SIGMOID] = CHAIN_SIGMOID,
                                                [ACTIVATION_TANH] = CHAIN_TANH,
                                                [ACTIVATION_SWISH] = CHAIN_SWISH,
                                                [ACTIVATION_HARD_SIGMOID] = CHAIN_HARD_SIGMOID,
                                                [ACTIVATION_HARD_SWISH] = CHAIN_HARD_SWISH,
                                                [ACTIVATION_GELU] = CHAIN_GELU,
                                                [ACTIVATION_GELU_TANH] = CHAIN_GELU_TANH};
  return chain_append(chain, (ChainStep){ops[activation.kind], {operand}, 0});
}
