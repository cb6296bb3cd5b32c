// Lowers the ops on sparse tensors. None makes one dense on the way.
#include "convert/tf_to_exec/rows.h"
#include "convert/tf_to_exec/state.h"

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

// Groups the indices of two tensors. Most come once, so sorting is quicker than hashing.
static const Groups *united(Builder *builder, Value *indices, Value *shape, Value *other_shape) {
  exec_assert(builder, EXEC(builder, equal, shape, other_shape), "the shapes differ");
  Value *places = flat_places(builder, indices, shape), *order = sorting(builder, places);
  const Groups *runs = runs_in(builder, rows_at(builder, places, order));
  Groups groups = {EXEC(builder, scatter_nd, order, exec_column(builder, order), runs->ids),
                   rows_at(builder, order, runs->members), runs->count};
  return arena_copy(builder->context->arena, &groups, sizeof groups);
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

// Serialization. A sparse tensor is three TensorProtos.

static Value *serialized(Builder *builder, Value *indices, Value *values, Value *shape) {
  Values parts = VALUES(exec_int(builder, 0));
  FOR_EACH(part, VALUES(indices, values, shape))
    vec_push(builder->context->arena, &parts,
             exec_flatten(builder, EXEC(builder, encode_tensor, part)));
  return build(builder, OP_EXEC_concat, parts, NULL, NO_ATTRS);
}

PATTERN(serialize_rows) {
  Value *result = op_result(op, 0), *indices = op_operand(op, 0), *shape = op_operand(op, 2);
  if (!has_dtype(result, DT_STRING)) return false;
  Value *count = exec_item(builder, shape, 0), *owners = column(builder, indices, 0);
  Value *lengths = row_lengths(builder, owners, count), *starts = splits_of(builder, lengths);
  Value *order = sorting(builder, owners), *three = exec_ints(builder, INTS(3));
  indices = EXEC(builder, slice, indices, exec_ints(builder, INTS(0, 1)),
                 exec_ints(builder, INTS(-1, -1)));
  shape = exec_items(builder, shape, 1, INT64_MAX);
  CountedLoop loop =
      loop_open(builder, scratch, count, VALUES(list_for(builder, result, three, count)));
  Builder *body = &loop.body;
  Value *own =
      EXEC(body, slice, order, rows_at(body, starts, loop.step), rows_at(body, lengths, loop.step));
  Value *row =
      serialized(body, rows_at(body, indices, own), rows_at(body, op_operand(op, 1), own), shape);
  Value *rows =
      loop_close(&loop, scratch, VALUES(EXEC(body, list_set, loop.state.items[0], loop.step, row)))
          .items[0];
  return op_replace_with(
      op, build(builder, OP_EXEC_list_gather, VALUES(rows, three), result->type, NO_ATTRS));
}

// The leading axes of the operand become the first of the result. The others take the largest
// sizes.
PATTERN(deserialize) {
  Value *x = op_operand(op, 0), *any_shape = exec_int(builder, -1);
  if (!has_dtype(x, DT_STRING)) return false;
  Value *leading = exec_items(builder, EXEC(builder, shape, x), 0, -1);
  exec_assert(builder, EXEC(builder, equal, exec_dim(builder, x, -1), exec_int(builder, 3)),
              "a sparse tensor must be three strings");
  x = EXEC(builder, reshape, x, exec_ints(builder, INTS(-1, 3)));
  Value *count = exec_dim(builder, x, 0), *parts[3], *lengths[3];
  Values lists = {0}, next = {0};
  FOR_EACH(result, op->results)
    vec_push(scratch, &lists, list_for(builder, result, any_shape, count));
  CountedLoop loop = loop_open(builder, scratch, count, lists);
  FOR_EACH(result, op->results) {
    Value *text = exec_item(&loop.body, rows_at(&loop.body, x, loop.step), result->index);
    Value *part = build(&loop.body, OP_EXEC_parse_tensor, VALUES(text), any_like(result), NO_ATTRS);
    vec_push(scratch, &next,
             EXEC(&loop.body, list_set, loop.state.items[result->index], loop.step, part));
  }
  lists = loop_close(&loop, scratch, next);
  FOR_EACH(result, op->results) {
    Op *joined =
        build_op(builder, OP_EXEC_list_concat, VALUES(lists.items[result->index], any_shape),
                 TYPES(any_like(result), any_like(count)), NO_ATTRS);
    parts[result->index] = op_result(joined, 0);
    lengths[result->index] = op_result(joined, 1);
  }
  Value *rank = exec_dim(builder, parts[0], 1);
  exec_assert(builder,
              EXEC(builder, and, EXEC(builder, equal, lengths[0], lengths[1]),
                   EXEC(builder, equal, lengths[2], rank)),
              "the parts of a sparse tensor do not fit");
  Value *owners = row_ids(builder, splits_of(builder, lengths[0]), exec_dim(builder, parts[0], 0));
  Value *indices = EXEC(builder, concat, exec_int(builder, 1),
                        indices_of_places(builder, owners, leading), parts[0]);
  Value *shapes = EXEC(builder, reshape, parts[2], exec_join(builder, VALUES(count, rank)));
  Value *largest = exec_reduce(builder, shapes, exec_int(builder, 0), "max");
  return op_replace(op, VALUES(indices, parts[1], exec_join(builder, VALUES(leading, largest))));
}

#include "convert/tf_to_exec/sparse.rules.inc"
