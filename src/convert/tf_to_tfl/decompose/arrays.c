// Ops that move elements, and that LiteRT lacks.
#include "convert/tf_to_tfl/patterns.h"
#include "dialects/tf/slice_spec.h"

// `value` under a type that knows more or less of its shape.
static Value *retyped(Builder *builder, Value *value, Type type) {
  if (value->type == type) return value;
  Value *shape = type_is_static(type) ? tfl_i32_vector(builder, type->dims)
                                      : tf_shape_of(builder, value, DT_I32);
  return build(builder, OP_TFL_reshape, VALUES(value, shape), type, NO_ATTRS);
}

static Value *flattened(Builder *builder, Value *value) {
  return tf_reshape(builder, value, DT_I32, INTS(DYNAMIC));
}

static Value *column(Builder *builder, Value *value) {
  return tf_reshape(builder, value, DT_I32, INTS(DYNAMIC, 1));
}

// 0, 1, 2 and so on, in that shape.
static Value *positions_in(Builder *builder, Value *shape) {
  Value *dims = tfl_to_i32(builder, shape), *zero = tfl_i32(builder, 0);
  Value *count = apply(builder, OP_TF_Prod, VALUES(dims, zero));
  Value *positions = apply(builder, OP_TF_Range, VALUES(zero, count, tfl_i32(builder, 1)));
  return apply(builder, OP_TF_Reshape, VALUES(positions, dims));
}

PATTERN(one_shape_each) {
  Values shapes = {0};
  FOR_EACH(result, op->results)
    vec_push(
        scratch, &shapes,
        build(builder, OP_TF_Shape, VALUES(op_operand(op, result->index)), result->type, NO_ATTRS));
  return op_replace(op, shapes);
}

// For a slice above the rank that LiteRT has a kernel for.
PATTERN(gather_each_axis) {
  Value *value = op_operand(op, 0);
  Ints begin, end, strides;
  StridedSlice slice;
  if (!is_ranked(value) || !value_ints(scratch, op_operand(op, 1), &begin) ||
      !value_ints(scratch, op_operand(op, 2), &end) ||
      !value_ints(scratch, op_operand(op, 3), &strides) ||
      !tf_resolve_slice(scratch, op, value->type->dims, begin, end, strides, &slice, &(Error){0}))
    return false;
  for (int axis = 0; axis < value->type->rank; axis++) {
    SliceRange range = slice.ranges[axis];
    if (range.is_whole) continue;
    if (range.start == DYNAMIC || range.count == DYNAMIC || range.count > MAX_LISTED_ELEMENTS)
      return false;
    Ints indices = {0};
    for (int64_t i = 0; i < range.count; i++)
      vec_push(scratch, &indices, range.start + i * range.step);
    value = apply(builder, OP_TF_GatherV2,
                  VALUES(value, tfl_i32_vector(builder, indices), tfl_i32(builder, axis)));
  }
  return replace_with_new(op, tf_reshape(builder, value, DT_I32, slice.dims));
}

// Each value votes with a row that is 1, or its weight, in its own bin.
PATTERN(count_in_rows) {
  Value *values = op_operand(op, 0), *weights = op_operand(op, 2);
  int64_t weight_count = type_element_count(weights->type);
  if (!is_ranked(values) || weight_count == DYNAMIC) return false;
  Value *size = tfl_to_i32(builder, op_operand(op, 1)), *one = scalar(builder, weights, 1);
  Value *votes =
      apply(builder, OP_TF_OneHot, VALUES(values, size, one, scalar(builder, weights, 0)));
  bool is_binary = op_bool(op, "binary_output");
  if (weight_count && !is_binary)
    votes = tf_binary(builder, OP_TF_Mul, votes,
                      apply(builder, OP_TF_ExpandDims, VALUES(weights, tfl_i32(builder, -1))));
  Value *counts = apply(builder, OP_TF_Sum, VALUES(votes, tfl_i32(builder, -2)));
  return replace_with_new(op, is_binary ? tf_binary(builder, OP_TF_Minimum, counts, one) : counts);
}

#include "convert/tf_to_tfl/decompose/arrays.rules.inc"
