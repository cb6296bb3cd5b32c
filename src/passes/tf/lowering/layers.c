// Lowers activations and losses.
#include <math.h>

#include "passes/tf/lowering/lowering.h"

static const double selu_scale = 1.0507009873554805, selu_scaled_alpha = 1.7580993408473769;

static Value *last_axis(Builder *builder) { return tf_const_ints(builder, DT_I64, INTS(-1)); }

static Value *axes_except(Builder *builder, const Value *value, int kept) {
  Ints axes = {0};
  for (int axis = 0; axis < value->type->rank; axis++)
    if (axis != kept) vec_push(builder->context->arena, &axes, axis);
  return tf_const_ints(builder, DT_I64, axes);
}

#include "passes/tf/lowering/layers.rules.inc"
