#include "convert/tf_to_exec/rows.h"

Value *rows_at(Builder *builder, Value *x, Value *rows) {
  return EXEC(builder, gather, x, rows, exec_int(builder, 0));
}

Value *column(Builder *builder, Value *x, int index) {
  return EXEC(builder, gather, x, exec_int(builder, index), exec_int(builder, 1));
}

Value *sorting(Builder *builder, Value *keys) {
  return EXEC(builder, arg_sort, keys, exec_dim(builder, keys, 0));
}

Value *flat_places(Builder *builder, Value *indices, Value *shape) {
  Value *size = exec_reduce_all(builder, exec_cast(builder, shape, DT_F64), "mul");
  exec_assert(builder, EXEC(builder, less_equal, size, number(builder, size, 0x1p63)),
              "a sparse tensor's shape has more than 2^63 elements");
  return exec_flatten(
      builder, EXEC(builder, matmul, indices, exec_column(builder, exec_strides(builder, shape))));
}

Value *splits_of(Builder *builder, Value *lengths) {
  Value *zero = exec_int(builder, 0), *padded = exec_join(builder, VALUES(zero, lengths));
  return build(builder, OP_EXEC_scan, VALUES(padded, zero), NULL,
               ATTRS({"combiner", attr_string(builder->context, "add")}));
}

Value *row_ids(Builder *builder, Value *splits, Value *value_count) {
  Value *ends = exec_items(builder, as_i64(builder, splits), 1, INT64_MAX);
  return build(builder, OP_EXEC_search_sorted, VALUES(ends, exec_iota(builder, value_count)), NULL,
               ATTRS({"right", attr_bool(builder->context, true)}));
}

Value *places_in_rows(Builder *builder, Value *rows) {
  Value *own = exec_iota(builder, exec_dim(builder, rows, 0));
  return EXEC(builder, sub, own, EXEC(builder, search_sorted, rows, rows));
}

Value *true_places(Builder *builder, Value *mask) {
  return exec_flatten(builder, EXEC(builder, where, mask));
}

void assert_below(Builder *builder, Value *x, Value *limit, const char *message) {
  x = as_i64(builder, x);
  Value *is_natural = EXEC(builder, less_equal, exec_int(builder, 0), x);
  exec_assert(builder,
              EXEC(builder, and, is_natural, EXEC(builder, less, x, as_i64(builder, limit))),
              message);
}

Value *indices_of_places(Builder *builder, Value *places, Value *shape) {
  Value *strides = exec_strides(builder, shape);
  return EXEC(builder, rem, EXEC(builder, div, exec_column(builder, places), strides), shape);
}

Value *lengths_of(Builder *builder, Value *splits) {
  Value *ends = exec_items(builder, splits, 1, INT64_MAX);
  return EXEC(builder, sub, ends, exec_items(builder, splits, 0, -1));
}

Value *row_lengths(Builder *builder, Value *rows, Value *row_count) {
  return exec_scatter_add(builder, exec_int(builder, 1), rows, row_count);
}

const Sparse *left_aligned(Builder *builder, Value *values, Value *rows, Value *leading) {
  Value *places = places_in_rows(builder, rows), *outer = indices_of_places(builder, rows, leading);
  Sparse *sparse = NEW(builder->context->arena, Sparse);
  sparse->values = values;
  sparse->indices =
      EXEC(builder, concat, exec_int(builder, 1), outer, exec_column(builder, places));
  sparse->shape = exec_join(builder, VALUES(leading, segment_count(builder, places)));
  return sparse;
}

const Groups *grouped(Builder *builder, Value *keys) {
  Values operands = VALUES(keys, exec_int(builder, 0));
  Op *unique = build_op(builder, OP_EXEC_unique, operands, NO_TYPES, NO_ATTRS);
  Value *firsts = op_result(unique, 0), *order = sorting(builder, rows_at(builder, keys, firsts));
  Groups *groups = NEW(builder->context->arena, Groups);
  groups->count = exec_dim(builder, firsts, 0);
  groups->members = rows_at(builder, firsts, order);
  Value *numbers = exec_iota(builder, groups->count);
  Value *ranks = EXEC(builder, scatter_nd, numbers, exec_column(builder, order), numbers);
  groups->ids = rows_at(builder, ranks, op_result(unique, 1));
  return groups;
}

const Groups *runs_in(Builder *builder, Value *keys) {
  Value *zero = exec_int(builder, 0), *one = exec_int(builder, 1);
  Value *before_first = EXEC(builder, sub, exec_items(builder, keys, 0, 1), one);
  Value *steps = lengths_of(builder, EXEC(builder, concat, zero, before_first, keys));
  Value *is_first = exec_cast(builder, steps, DT_BOOL);
  Groups *groups = NEW(builder->context->arena, Groups);
  groups->members = true_places(builder, is_first);
  groups->count = exec_dim(builder, groups->members, 0);
  Value *counts = exec_items(builder, splits_of(builder, is_first), 1, INT64_MAX);
  groups->ids = EXEC(builder, sub, counts, one);
  return groups;
}

Value *reduce_groups(Builder *builder, Value *x, const Groups *groups, const char *combiner) {
  Value *start = rows_at(builder, x, groups->members);
  if (!strcmp(combiner, "add")) start = exec_fill(builder, x, EXEC(builder, shape, start), 0);
  return exec_scatter(builder, start, exec_column(builder, groups->ids), x, combiner, NULL);
}
