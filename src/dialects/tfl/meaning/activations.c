// What LiteRT does to the values that enter and leave a layer.
#include <math.h>

#include "dialects/exec/exec.h"
#include "dialects/tfl/meaning/meaning.h"
#include "dialects/tfl/tfl.h"

bool tfl_activation_range(const Op *op, float *low, float *high) {
  Str name = op_string(op, ACTIVATION);
  *low = -INFINITY, *high = INFINITY;
  if (str_is(name, "RELU")) *low = 0;
  if (str_is(name, "RELU6")) *low = 0, *high = 6;
  if (str_is(name, "RELU_N1_TO_1")) *low = -1, *high = 1;
  return !str_is(name, "TANH") && !str_is(name, "SIGN_BIT");
}

bool tfl_stored_activation_range(const Op *op, Type result, float *low, float *high) {
  if (!tfl_activation_range(op, low, high)) return false;
  Quantization form = quantization_of(result),
               all = quantization_storage(form.is_signed, form.bits);
  for (int i = 0; i < 2; i++) {
    float *bound = i ? high : low;
    *bound = (float)form.zero_points[0] + roundf(*bound / (float)form.scales[0]);
    *bound = fminf(fmaxf(*bound, (float)all.min), (float)all.max);
  }
  return true;
}

// 1 for a group of zeros, which any scale serves.
static Value *nonzero(Builder *builder, Value *range) {
  Value *is_zero = EXEC(builder, equal, range, exec_number(builder, range, 0));
  return EXEC(builder, select, is_zero, exec_number(builder, range, 1), range);
}

// The largest magnitude becomes 127.
static Value *round_symmetrically(Builder *builder, Value *x, Ints axes) {
  Value *range = nonzero(builder, exec_reduce_keeping(builder, EXEC(builder, abs, x), axes, "max"));
  Value *most = exec_number(builder, x, INT8_MAX);
  Value *steps = EXEC(builder, round_away, EXEC(builder, mul, x, EXEC(builder, div, most, range)));
  return EXEC(builder, mul, steps, EXEC(builder, div, range, most));
}

// The range, with 0 in it, spans all 256 bytes. The scale is worked out in double precision.
static Value *round_asymmetrically(Builder *builder, Value *x, Ints axes) {
  Value *low = exec_clamp(builder, exec_reduce_keeping(builder, x, axes, "min"), -INFINITY, 0);
  Value *high = exec_clamp(builder, exec_reduce_keeping(builder, x, axes, "max"), 0, INFINITY);
  low = exec_cast(builder, low, DT_F64);
  Value *range = nonzero(builder, EXEC(builder, sub, exec_cast(builder, high, DT_F64), low));
  Value *scale = EXEC(builder, div, range, exec_number(builder, low, UINT8_MAX));
  Value *zero =
      EXEC(builder, sub, exec_number(builder, low, INT8_MIN), EXEC(builder, div, low, scale));
  zero = exec_cast(builder, EXEC(builder, round_away, zero), DT_F32);
  scale = exec_cast(builder, scale, DT_F32);
  Value *steps = EXEC(builder, mul, x, EXEC(builder, div, exec_number(builder, x, 1), scale));
  steps = EXEC(builder, round_away, EXEC(builder, add, steps, zero));
  steps = EXEC(builder, sub, exec_clamp(builder, steps, INT8_MIN, INT8_MAX), zero);
  return EXEC(builder, mul, steps, scale);
}

Value *tfl_round_activations(Builder *builder, Value *x, Ints axes, bool is_asymmetric) {
  return (is_asymmetric ? round_asymmetrically : round_symmetrically)(builder, x, axes);
}
