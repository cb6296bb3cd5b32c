// Lowers the ops on sparse tensors. None makes one dense on the way.
#include "convert/tf_to_exec/rows.h"

// A vector like `shape` with 1 for each of `axes`, and else 0.
static Value *axis_flags(Builder *builder, Value *shape, Value *axes) {
  Value *rank = exec_dim(builder, shape, 0);
  axes = exec_flatten(builder, as_i64(builder, axes));
  assert_below(builder, EXEC(builder, add, axes, rank), EXEC(builder, add, rank, rank),
               "an axis is out of range");
  Value *places = exec_column(builder, EXEC(builder, floor_mod, axes, rank));
  return EXEC(builder, scatter_nd, exec_fill(builder, shape, rank, 0), places,
              exec_int(builder, 1));
}

static const Sparse *reduced(Builder *builder, const Op *op, Value *indices, Value *values,
                             Value *shape, Value *axes, const char *combiner) {
  assert_below(builder, indices, shape, "an index is out of range");
  Value *is_reduced = exec_cast(builder, axis_flags(builder, shape, axes), DT_BOOL);
  Value *zero = exec_int(builder, 0), *one = exec_int(builder, 1);
  indices = EXEC(builder, select, is_reduced, zero, indices);
  shape = EXEC(builder, select, is_reduced, one, shape);
  const Groups *groups = grouped(builder, flat_places(builder, indices, shape));
  Sparse *result = NEW(op->context->arena, Sparse);
  result->indices = rows_at(builder, indices, groups->members);
  result->values = reduce_groups(builder, values, groups, combiner);
  result->shape = shape;
  if (op_bool(op, "keep_dims")) return result;
  Value *kept = true_places(builder, EXEC(builder, not, is_reduced));
  result->indices = EXEC(builder, gather, result->indices, kept, one);
  result->shape = rows_at(builder, shape, kept);
  return result;
}

// Groups the indices of two tensors.
static const Groups *united(Builder *builder, Value *indices, Value *shape, Value *other_shape) {
  exec_assert(builder, EXEC(builder, equal, shape, other_shape), "the shapes differ");
  return grouped(builder, flat_places(builder, indices, shape));
}

// The values of a sparse tensor at the indices `wanted`, or zeros.
static Value *values_at(Builder *builder, Value *indices, Value *values, Value *wanted) {
  Value *zero = exec_int(builder, 0), *both = EXEC(builder, concat, zero, indices, wanted);
  Op *unique = build_op(builder, OP_EXEC_unique, VALUES(both, zero), NO_TYPES, NO_ATTRS);
  Value *start = exec_dim(builder, indices, 0);
  Value *groups = EXEC(builder, slice, op_result(unique, 1), start, exec_int(builder, -1));
  return exec_gather_or_zeros(builder, values, rows_at(builder, op_result(unique, 0), groups), 0);
}

PATTERN(concat) {
  Values shapes = op_group(op, "shapes"), all_indices = op_group(op, "indices");
  Value *zero = exec_int(builder, 0), *first = shapes.items[0];
  Value *flags = axis_flags(builder, first, exec_int(builder, op_int(op, "concat_dim")));
  Value *is_axis = exec_cast(builder, flags, DT_BOOL), *offset = EXEC(builder, mul, flags, zero);
  Values moved = VALUES(zero), parts = values_joined(scratch, moved, op_group(op, "values"));
  for (int i = 0; i < shapes.count; i++) {
    exec_assert(builder, EXEC(builder, or, is_axis, EXEC(builder, equal, shapes.items[i], first)),
                "the shapes differ beside the axis");
    vec_push(scratch, &moved, EXEC(builder, add, all_indices.items[i], offset));
    offset = EXEC(builder, add, offset, EXEC(builder, mul, shapes.items[i], flags));
  }
  Value *shape = EXEC(builder, select, is_axis, offset, first);
  Value *indices = build(builder, OP_EXEC_concat, moved, NULL, NO_ATTRS);
  Value *values = build(builder, OP_EXEC_concat, parts, NULL, NO_ATTRS);
  Value *order = sorting(builder, flat_places(builder, indices, shape));
  indices = rows_at(builder, indices, order);
  return op_replace(op, VALUES(indices, rows_at(builder, values, order), shape));
}

static Values split_rows(Builder *builder, Value *x, Value *order, Value *lengths, int count) {
  Types types = {0};
  while (types.count < count) vec_push(builder->context->arena, &types, any_like(x));
  Value *sorted = rows_at(builder, x, order);
  Values operands = VALUES(sorted, exec_int(builder, 0), lengths);
  return build_op(builder, OP_EXEC_split, operands, types, NO_ATTRS)->results;
}

// If the axis does not divide evenly, the first parts are longer by one.
PATTERN(split) {
  int count = op->results.count / 3;
  Value *indices = op_named(op, "indices"), *shape = op_named(op, "shape");
  Value *flags = axis_flags(builder, shape, op_named(op, "split_dim"));
  Value *parts = exec_int(builder, count), *numbers = exec_iota(builder, parts);
  Value *size = exec_reduce_all(builder, EXEC(builder, mul, shape, flags), "add");
  exec_assert(builder, EXEC(builder, less_equal, parts, size), "there are more parts than rows");
  Value *is_longer = EXEC(builder, less, numbers, EXEC(builder, rem, size, parts));
  Value *sizes = EXEC(builder, div, size, parts);
  sizes = EXEC(builder, add, sizes, as_i64(builder, is_longer));
  Value *starts = splits_of(builder, sizes);
  Value *along = exec_flatten(builder, EXEC(builder, matmul, indices, exec_column(builder, flags)));
  Value *owners = EXEC(builder, add, along, exec_int(builder, 1));
  owners = EXEC(builder, search_sorted, exec_items(builder, starts, 1, INT64_MAX), owners);
  Value *offsets =
      EXEC(builder, mul, exec_column(builder, rows_at(builder, starts, owners)), flags);
  Value *order = sorting(builder, owners), *lengths = row_lengths(builder, owners, parts);
  Values results = {0};
  vec_extend(scratch, &results,
             split_rows(builder, EXEC(builder, sub, indices, offsets), order, lengths, count));
  vec_extend(scratch, &results, split_rows(builder, op_named(op, "values"), order, lengths, count));
  Value *is_axis = exec_cast(builder, flags, DT_BOOL);
  for (int i = 0; i < count; i++)
    vec_push(scratch, &results,
             EXEC(builder, select, is_axis, exec_item(builder, sizes, i), shape));
  return op_replace(op, results);
}

#include "convert/tf_to_exec/sparse.rules.inc"
