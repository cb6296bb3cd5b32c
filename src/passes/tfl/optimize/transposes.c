// Merges transpositions, and writes those that move no data as reshapes.
#include "passes/tfl/optimize/optimize.h"

static bool replace_with_transpose(Builder *builder, Op *op, Value *input, Ints order) {
  return op_replace_with(op, build(builder, OP_TFL_transpose,
                                   VALUES(input, tfl_i32_vector(builder, order)),
                                   result_type(op, 0), NO_ATTRS));
}

PATTERN(compose_orders) {
  Value *middle = op_operand(op, 0);
  Ints inner, outer;
  return transposition_of(scratch, middle, &inner) &&
         transposition_of(scratch, op_result(op, 0), &outer) && inner.count == outer.count &&
         replace_with_transpose(builder, op, op_operand(middle->op, 0),
                                dims_permute(scratch, inner, outer));
}

// A transposition of lower rank is faster, and may turn out to move nothing.
PATTERN(squeeze_first) {
  Value *moved = op_operand(op, 0);
  Ints order;
  if (!transposition_of(scratch, moved, &order) || !one_use(moved) || !is_plain(moved) ||
      !has_static_shape(moved) || !has_rank(moved, order.count))
    return false;
  Ints listed = op_ints(scratch, op, "squeeze_dims"), dims = {0}, kept_order = {0};
  bool *is_listed, *is_dropped = NEW_ARRAY(scratch, bool, order.count);
  if (!axes_resolve(scratch, listed, order.count, &is_listed, &(Error){0})) return false;
  Ints sizes = ints_copy(scratch, order), positions = ints_copy(scratch, order);
  for (int axis = 0; axis < order.count; axis++) {
    sizes.items[order.items[axis]] = type_dim(moved->type, axis);
    is_dropped[order.items[axis]] =
        listed.count ? is_listed[axis] : type_dim(moved->type, axis) == 1;
  }
  for (int axis = 0; axis < order.count; axis++) {
    positions.items[axis] = dims.count;
    if (!is_dropped[axis]) vec_push(scratch, &dims, sizes.items[axis]);
  }
  FOR_EACH(axis, order) {
    if (!is_dropped[axis]) vec_push(scratch, &kept_order, positions.items[axis]);
  }
  return replace_with_transpose(builder, op, tfl_reshape(builder, op_operand(moved->op, 0), dims),
                                kept_order);
}

// Only axes of size 1 change places.
PATTERN(reshape_instead) {
  Value *input = op_operand(op, 0), *result = op_result(op, 0);
  Ints order;
  if (!transposition_of(scratch, result, &order) || !has_static_shape(input) ||
      !has_static_shape(result))
    return false;
  int64_t previous = -1;
  FOR_EACH(axis, order) {
    if (type_dim(input->type, axis) == 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return op_replace_with(op, build(builder, OP_TFL_reshape,
                                   VALUES(input, tfl_i32_vector(builder, result->type->dims)),
                                   result->type, NO_ATTRS));
}

// Where each axis of `whole` starts among `parts`, and then their end. False unless `parts` only
// splits axes.
static bool find_splits(Arena *scratch, Ints whole, Ints parts, Ints *starts) {
  int next = 0;
  FOR_EACH(size, whole) {
    vec_push(scratch, starts, next);
    int64_t covered = 1;
    while (next < parts.count && (covered < size || parts.items[next] == 1))
      covered = dim_multiply(covered, parts.items[next++]);
    if (covered != size) return false;
  }
  vec_push(scratch, starts, next);
  return next == parts.count;
}

// transpose(reshape(transpose(x))) needs one transposition if the reshape only splits axes.
PATTERN(split_axes_first) {
  Value *split = op_operand(op, 0),
        *moved = defined_by(split, OP_TFL_reshape) ? op_operand(split->op, 0) : NULL;
  Ints inner, outer, starts = {0};
  if (!moved || !one_use(split) || !one_use(moved) || !is_plain(split) ||
      !has_static_shape(split) || !has_static_shape(moved) ||
      !transposition_of(scratch, moved, &inner) ||
      !transposition_of(scratch, op_result(op, 0), &outer) || !has_rank(moved, inner.count) ||
      !has_rank(split, outer.count) ||
      !find_splits(scratch, moved->type->dims, split->type->dims, &starts))
    return false;
  Ints dims = {0}, positions = ints_copy(scratch, outer);
  FOR_EACH(axis, inverse_permutation(scratch, inner)) {
    for (int64_t part = starts.items[axis]; part < starts.items[axis + 1]; part++) {
      positions.items[part] = dims.count;
      vec_push(scratch, &dims, type_dim(split->type, part));
    }
  }
  return replace_with_transpose(builder, op, tfl_reshape(builder, op_operand(moved->op, 0), dims),
                                dims_permute(scratch, positions, outer));
}

#include "passes/tfl/optimize/transposes.rules.inc"
