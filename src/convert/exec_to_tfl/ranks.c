// Ops of a higher rank than LiteRT's kernels take. Most work on one axis at a time, in a view of
// three axes: all those before it, that one, and all those after it.
#include "convert/exec_to_tfl/patterns.h"
#include "dialects/tf/slice_spec.h"

// Every kernel takes as many.
enum { SAFE_RANK = 4 };

static Value *in_three_axes(Builder *builder, Value *x, int axis) {
  Value *before = exec_product(builder, exec_dims(builder, x, 0, axis)),
        *size = exec_dim(builder, x, axis);
  Value *after = exec_product(builder, exec_dims(builder, x, axis + 1, x->type->rank));
  return exec_reshape(builder, x, VALUES(before, size, after));
}

// `x` in the shape of `original`, with axes of those sizes in the place of `axis`.
static Value *in_all_axes(Builder *builder, Arena *scratch, Value *x, Value *original, int axis,
                          Values sizes) {
  Values after = exec_dims(builder, original, axis + 1, original->type->rank);
  sizes = values_joined(scratch, exec_dims(builder, original, 0, axis), sizes);
  return exec_reshape(builder, x, values_joined(scratch, sizes, after));
}

PATTERN(broadcast_operands) {
  return op_has_trait(op, TRAIT_EXEC_ELEMENTWISE) && op->operands.count > 1 &&
         tfl_broadcast_operands(builder, op);
}

PATTERN(reduce_axis_by_axis) {
  Value *x = op_operand(op, 0);
  Ints axes;
  bool *is_reduced;
  if (x->type->rank <= SAFE_RANK || !has_floats(x) ||
      !value_ints(scratch, op_operand(op, 1), &axes) ||
      !axes_resolve(scratch, axes, x->type->rank, &is_reduced, &(Error){0}))
    return false;
  Values kept = op_bool(op, "keep_dims") ? VALUES(exec_int(builder, 1)) : NO_VALUES;
  for (int axis = x->type->rank - 1; axis >= 0; axis--) {
    if (!is_reduced[axis]) continue;
    Value *view = in_three_axes(builder, x, axis);
    view = exec_reduce(builder, view, exec_int(builder, 1), op_string(op, "combiner").data);
    x = in_all_axes(builder, scratch, view, x, axis, kept);
  }
  return op_replace_with(op, x);
}

PATTERN(slice_axis_by_axis) {
  Value *x = op_operand(op, 0), *zero = exec_int(builder, 0), *all = exec_int(builder, -1);
  if (x->type->rank <= SAFE_RANK) return false;
  Attr starts = value_dense(op_operand(op, 1)), sizes = value_dense(op_operand(op, 2));
  for (int axis = 0; axis < x->type->rank; axis++) {
    if (starts && sizes && !dense_int(starts, axis) &&
        (dense_int(sizes, axis) == -1 || dense_int(sizes, axis) == type_dim(x->type, axis)))
      continue;
    Value *begin =
        exec_join(builder, VALUES(zero, exec_item(builder, op_operand(op, 1), axis), zero));
    Value *size = exec_join(builder, VALUES(all, exec_item(builder, op_operand(op, 2), axis), all));
    Value *view = EXEC(builder, slice, in_three_axes(builder, x, axis), begin, size);
    x = in_all_axes(builder, scratch, view, x, axis, VALUES(exec_dim(builder, view, 1)));
  }
  return op_replace_with(op, x);
}

PATTERN(gather_axis_by_axis) {
  Value *x = op_operand(op, 0);
  Ints begin, end, strides;
  StridedSlice slice;
  if (!is_ranked(x) || !value_ints(scratch, op_operand(op, 1), &begin) ||
      !value_ints(scratch, op_operand(op, 2), &end) ||
      !value_ints(scratch, op_operand(op, 3), &strides) ||
      !tf_resolve_slice(scratch, op, x->type->dims, begin, end, strides, &slice, &(Error){0}))
    return false;
  for (int axis = 0; axis < x->type->rank; axis++) {
    SliceRange range = slice.ranges[axis];
    if (range.is_whole) continue;
    if (range.start == DYNAMIC || range.count == DYNAMIC || range.count > MAX_LISTED_ELEMENTS)
      return false;
    Ints indices = {0};
    for (int64_t i = 0; i < range.count; i++)
      vec_push(scratch, &indices, range.start + i * range.step);
    x = EXEC(builder, gather, x, exec_ints(builder, indices), exec_int(builder, axis));
  }
  if (!op_int(op, "new_axis_mask") && !op_int(op, "shrink_axis_mask"))
    return op_replace_with(op, x);
  return op_replace_with(op, EXEC(builder, reshape, x, exec_ints(builder, slice.dims)));
}

// Entry `index` of the op's slice, applied to that axis of `x`. An axis that it drops gets size 1.
static Value *slice_one_axis(Builder *builder, Arena *scratch, const Op *op, int index, Value *x,
                             int axis) {
  bool begins_at_edge = op_int(op, "begin_mask") >> index & 1,
       ends_at_edge = op_int(op, "end_mask") >> index & 1;
  Value *begin = exec_item(builder, op_operand(op, 1), index);
  if (op_int(op, "shrink_axis_mask") >> index & 1) {
    Value *size = as_type_of(builder, exec_dim(builder, x, axis), begin);
    Value *place = exec_flatten(builder, EXEC(builder, floor_mod, begin, size));
    return EXEC(builder, gather, x, place, exec_int(builder, axis));
  }
  Attr strides = value_dense(op_operand(op, 3));
  if (begins_at_edge && ends_at_edge && strides && dense_int(strides, index) == 1) return x;
  Values operands = VALUES(in_three_axes(builder, x, axis), NULL, NULL, NULL);
  for (int i = 1; i <= 3; i++) {
    Value *item = exec_items(builder, op_operand(op, i), index, index + 1);
    operands.items[i] =
        EXEC(builder, pad, item, exec_ints(builder, INTS(1, 0)), number(builder, item, 1));
  }
  Value *view = build(builder, OP_EXEC_strided_slice, operands, NULL,
                      ATTRS({"begin_mask", attr_i64(op->context, 1 + 2 * begins_at_edge)},
                            {"end_mask", attr_i64(op->context, 1 + 2 * ends_at_edge)}));
  return in_all_axes(builder, scratch, view, x, axis, VALUES(exec_dim(builder, view, 1)));
}

// For bounds or sizes that are known only at run time.
PATTERN(stride_axis_by_axis) {
  Value *x = op_operand(op, 0);
  int64_t count = type_dim(operand_type(op, 1), 0), ellipsis = op_int(op, "ellipsis_mask");
  int64_t added = op_int(op, "new_axis_mask") & ~ellipsis;
  if (!is_ranked(x) || count < 0 || count > 32 ||
      max_int(x->type->rank, result_type(op, 0)->rank) <= SAFE_RANK)
    return false;
  int rank = x->type->rank, axis = 0;
  int skipped =
      rank - (int)count + __builtin_popcountll((added | ellipsis) & ((INT64_C(1) << count) - 1));
  if (skipped < 0 || (ellipsis & (ellipsis - 1))) return false;
  Values sizes = {0};
  for (int i = 0; i < count; i++) {
    if (ellipsis >> i & 1) {
      vec_extend(scratch, &sizes, exec_dims(builder, x, axis, axis + skipped));
      axis += skipped;
    } else if (added >> i & 1) {
      vec_push(scratch, &sizes, exec_int(builder, 1));
    } else {
      x = slice_one_axis(builder, scratch, op, i, x, axis++);
      if (!(op_int(op, "shrink_axis_mask") >> i & 1))
        vec_push(scratch, &sizes, exec_dim(builder, x, axis - 1));
    }
  }
  vec_extend(scratch, &sizes, exec_dims(builder, x, axis, rank));
  return op_replace_with(op, exec_reshape(builder, x, sizes));
}

// With one axis for the whole batch, to which both operands are broadcast.
PATTERN(product_in_three_axes) {
  Values operands = VALUES(op_operand(op, 0), op_operand(op, 1)), batch = {0};
  int rank = result_type(op, 0)->rank;
  if (rank <= SAFE_RANK + 1 || !has_floats(operands.items[0]) ||
      !has_rank_at_least(operands.items[0], 2) || !has_rank_at_least(operands.items[1], 2))
    return false;
  Value *shapes[2];
  for (int i = 0; i < 2; i++)
    shapes[i] = exec_items(builder, EXEC(builder, shape, operands.items[i]), 0, -2);
  Value *common = EXEC(builder, broadcast_shapes, shapes[0], shapes[1]);
  for (int axis = 0; axis < rank - 2; axis++) {
    int64_t size = type_dim(result_type(op, 0), axis);
    vec_push(scratch, &batch,
             size == DYNAMIC ? exec_item(builder, common, axis) : exec_int(builder, size));
  }
  for (int i = 0; i < 2; i++) {
    Value *x = operands.items[i];
    Values matrix = exec_dims(builder, x, x->type->rank - 2, x->type->rank);
    x = EXEC(builder, broadcast, x, exec_join(builder, values_joined(scratch, batch, matrix)));
    operands.items[i] = exec_reshape(
        builder, x, values_joined(scratch, VALUES(exec_product(builder, batch)), matrix));
  }
  Value *product = build(builder, OP_EXEC_matmul, operands, NULL, op->attrs->entries);
  return op_replace_with(op, exec_regroup_axes(builder, product, 0, 1, batch));
}

static Values sizes_of_axes(Builder *builder, Arena *scratch, Value *x, Ints axes) {
  Values sizes = {0};
  FOR_EACH(axis, axes) vec_push(scratch, &sizes, exec_dim(builder, x, axis));
  return sizes;
}

// Each step brings the next run of adjacent axes to its place, by swapping the middle two of four.
PATTERN(transpose_in_steps) {
  Value *original = op_operand(op, 0), *x = original;
  int rank = x->type->rank;
  Ints order, current = unlisted_axes(scratch, max_int(rank, 0), NO_INTS);
  if (rank <= SAFE_RANK || !value_ints(scratch, op_operand(op, 1), &order) ||
      !is_permutation(order))
    return false;
  for (int place = 0; place < rank; place++) {
    int start = ints_position(current, order.items[place]), count = 1;
    if (start == place) continue;
    while (start + count < rank && current.items[start + count] == order.items[place + count])
      count++;
    const int bounds[] = {0, place, start, start + count, rank};
    Values sizes = {0};
    for (int i = 0; i < 4; i++) {
      Ints group = SUBLIST(current, bounds[i], bounds[i + 1] - bounds[i]);
      vec_push(scratch, &sizes,
               exec_product(builder, sizes_of_axes(builder, scratch, original, group)));
    }
    x = exec_transpose(builder, exec_reshape(builder, x, sizes), INTS(0, 2, 1, 3));
    current = dims_splice(scratch, dims_splice(scratch, current, start, count, NO_INTS), place, 0,
                          SUBLIST(order, place, count));
  }
  return op_replace_with(
      op, exec_reshape(builder, x, sizes_of_axes(builder, scratch, original, order)));
}

PATTERN(concat_in_three_axes) {
  Value *first = op_operand(op, 1);
  int axis;
  if (first->type->rank <= SAFE_RANK || !known_axis(op_operand(op, 0), first, &axis)) return false;
  Values operands = {0};
  vec_push(scratch, &operands, exec_int(builder, 1));
  FOR_EACH(part, op_group(op, "parts")) {
    if (!is_ranked(part)) return false;
    vec_push(scratch, &operands, in_three_axes(builder, part, axis));
  }
  Value *whole = build(builder, OP_EXEC_concat, operands, NULL, NO_ATTRS);
  return op_replace_with(
      op, in_all_axes(builder, scratch, whole, first, axis, VALUES(exec_dim(builder, whole, 1))));
}

#include "convert/exec_to_tfl/ranks.rules.inc"
