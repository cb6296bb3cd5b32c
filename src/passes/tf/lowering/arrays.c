// Lowers the ops that fill, join and rearrange arrays.
#include "passes/tf/lowering/lowering.h"

// A scalar, and a constant where the type knows it.
static Value *dimension(Builder *builder, Value *value, int axis, DType dtype) {
  if (type_dim(value->type, axis) != DYNAMIC)
    return tf_const_int(builder, dtype, type_dim(value->type, axis));
  Attr none = attr_i64(builder->context, 0);
  Values operands = {0};
  vec_push(builder->context->arena, &operands, tf_shape_of(builder, value, dtype));
  FOR_EACH(bound, INTS(axis, axis + 1, 1))
    vec_push(builder->context->arena, &operands, tf_const_ints(builder, DT_I32, INTS(bound)));
  return build(builder, OP_TF_StridedSlice, operands, NULL,
               ATTRS({"begin_mask", none}, {"end_mask", none}, {"ellipsis_mask", none},
                     {"new_axis_mask", none}, {"shrink_axis_mask", attr_i64(builder->context, 1)}));
}

// [0, 1, ..., limit - 1]
static Value *count_to(Builder *builder, Value *limit) {
  Value *zero = scalar(builder, limit, 0), *one = scalar(builder, limit, 1);
  return apply(builder, OP_TF_Range, VALUES(zero, limit, one));
}

static bool replace_with_stack(Builder *builder, Op *op, Arena *scratch, Values items,
                               int64_t axis) {
  Value *new_axis = tf_const_int(builder, DT_I64, axis);
  Values operands = {0};
  FOR_EACH(item, items)
    vec_push(scratch, &operands, apply(builder, OP_TF_ExpandDims, VALUES(item, new_axis)));
  vec_push(scratch, &operands, new_axis);
  return op_replace_with(op,
                         build(builder, OP_TF_ConcatV2, operands, result_type(op, 0), NO_ATTRS));
}

PATTERN(concatenate_expanded) {
  return replace_with_stack(builder, op, scratch, op->operands, op_int(op, "axis"));
}

// Indices that have become constant since they were verified may leave gaps.
PATTERN(stitch_known_indices) {
  Values indices = op_group(op, "indices"), data = op_group(op, "data");
  Type type = result_type(op, 0);
  int64_t length = type_dim(type, 0), given = 0;
  Ints *positions = NEW_ARRAY(scratch, Ints, indices.count);
  for (int i = 0; i < indices.count; i++) {
    if (!value_ints(scratch, indices.items[i], &positions[i]) || !has_static_shape(data.items[i]))
      return false;
    given += positions[i].count;
    FOR_EACH(position, positions[i]) {
      if (position < 0 || position >= length) return false;
    }
  }
  if (!type_is_static(type) || !length || length > given || given >= MAX_LISTED_ELEMENTS)
    return false;
  bool *is_given = NEW_ARRAY(scratch, bool, length);
  for (int i = 0; i < indices.count; i++)
    FOR_EACH(position, positions[i]) is_given[position] = true;
  if (memchr(is_given, false, length)) return false;

  Type item = row_type(type);
  Values items = {NEW_ARRAY(scratch, Value *, length), (int)length, 0};
  for (int i = 0; i < indices.count; i++) {
    if (!positions[i].count) continue;
    Value *rows =
        tf_reshape(builder, data.items[i], DT_I64, dims_concat(scratch, INTS(-1), item->dims));
    Values own = tf_unpack(builder, rows, 0, positions[i].count);
    for (int j = 0; j < own.count; j++) items.items[positions[i].items[j]] = own.items[j];
  }
  return replace_with_stack(builder, op, scratch, items, 0);
}

static Value *slice_along(Builder *builder, Arena *scratch, Value *value, int axis, int64_t start,
                          int64_t end) {
  Ints begin = ints_filled(scratch, value->type->rank, 0),
       size = ints_copy(scratch, value->type->dims);
  begin.items[axis] = start;
  size.items[axis] = end - start;
  return tf_slice(builder, value, begin, size);
}

PATTERN(swap_slices) {
  Value *value = op_operand(op, 0);
  Ints shifts, axes;
  if (!has_static_shape(value) || !value_ints(scratch, op_operand(op, 1), &shifts) ||
      !value_ints(scratch, op_operand(op, 2), &axes) || shifts.count != axes.count ||
      !type_element_count(value->type))
    return false;
  Ints dims = value->type->dims, totals = ints_filled(scratch, dims.count, 0);
  for (int i = 0, axis; i < axes.count; i++) {
    if (!axis_resolve(axes.items[i], dims.count, &axis)) return false;
    int64_t size = dims.items[axis];
    totals.items[axis] = (totals.items[axis] + shifts.items[i] % size + size) % size;
  }
  for (int axis = 0; axis < dims.count; axis++) {
    if (!totals.items[axis]) continue;
    int64_t cut = dims.items[axis] - totals.items[axis];
    Value *tail = slice_along(builder, scratch, value, axis, cut, dims.items[axis]);
    Value *head = slice_along(builder, scratch, value, axis, 0, cut);
    value = build(builder, OP_TF_ConcatV2, VALUES(tail, head, tf_const_int(builder, DT_I32, axis)),
                  value->type, NO_ATTRS);
  }
  return op_replace_with(op, tf_cast_if_needed(builder, value, result_type(op, 0)));
}

#include "passes/tf/lowering/arrays.rules.inc"
