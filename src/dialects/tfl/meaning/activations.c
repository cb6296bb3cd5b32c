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

Value *tfl_round_activations(Builder *builder, Value *x, int row_rank, bool is_asymmetric) {
  return build(builder, OP_EXEC_round_rows, VALUES(x), x->type,
               ATTRS({"row_rank", attr_i64(builder->context, row_rank)},
                     {"asymmetric", attr_bool(builder->context, is_asymmetric)}));
}
