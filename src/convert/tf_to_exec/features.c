// Lowers the ops on the categorical features of a batch: crosses, sets and counts.
#include "convert/tf_to_exec/rows.h"

// Crosses.

// The operands of `exec.cross`, as they are collected.
typedef struct {
  Builder *builder;
  Arena *arena;
  Values operands;
} Columns;

static void add_column(Columns *columns, Value *values, Value *splits) {
  vec_push(columns->arena, &columns->operands, values);
  vec_push(columns->arena, &columns->operands, as_i64(columns->builder, splits));
}

static void add_sparse(Columns *columns, Value *indices, Value *values, Value *shape) {
  Builder *builder = columns->builder;
  Value *rows = column(builder, indices, 0);
  add_column(columns, values,
             splits_of(builder, row_lengths(builder, rows, exec_item(builder, shape, 0))));
}

static void add_dense(Columns *columns, Value *x) {
  Builder *builder = columns->builder;
  Value *count = exec_dim(builder, x, 0);
  Value *rows = exec_iota(builder, EXEC(builder, add, count, exec_int(builder, 1)));
  Value *splits = EXEC(builder, mul, rows, exec_dim(builder, x, 1));
  add_column(columns, exec_flatten(builder, x), splits);
}

static Columns columns_for(Builder *builder, Arena *scratch, const Op *op) {
  Columns columns = {builder, scratch, {0}};
  Value *setting;
  if (op->id == OP_TF_SparseCrossV2)
    setting = op_named(op, "sep");
  else if (op->id == OP_TF_SparseCrossHashed)
    setting = exec_join(builder, VALUES(op_named(op, "num_buckets"), op_named(op, "strong_hash"),
                                        op_named(op, "salt")));
  else if (op_bool(op, "hashed_output"))
    setting = exec_ints(builder, INTS(op_int(op, "num_buckets"), op_int(op, "hash_key")));
  else
    setting = tf_const_string(builder, str("_X_"));
  vec_push(scratch, &columns.operands, setting);
  return columns;
}

PATTERN(sparse_cross) {
  Values indices = op_group(op, "indices"), values = op_group(op, "values");
  if (values.count != indices.count) return false;
  Columns columns = columns_for(builder, scratch, op);
  for (int i = 0; i < values.count; i++)
    add_sparse(&columns, indices.items[i], values.items[i], op_group(op, "shapes").items[i]);
  FOR_EACH(dense, op_group(op, "dense_inputs")) add_dense(&columns, dense);
  Op *cross = build_op(builder, OP_EXEC_cross, columns.operands, NO_TYPES,
                       ATTRS({"salted", attr_bool(op->context, op->id == OP_TF_SparseCrossHashed)},
                             {"sparse_count", attr_i64(op->context, values.count)}));
  Value *crossed = op_result(cross, 0), *splits = op_result(cross, 1);
  Value *rows = row_ids(builder, splits, exec_dim(builder, crossed, 0));
  Value *batch = EXEC(builder, shape, splits);
  const Sparse *result =
      left_aligned(builder, crossed, rows, EXEC(builder, sub, batch, exec_int(builder, 1)));
  return op_replace(op, VALUES(result->indices, crossed, result->shape));
}

static int count_of(Str text, char letter) {
  int count = 0;
  for (size_t i = 0; i < text.size; i++) count += text.data[i] == letter;
  return count;
}

// `input_order` has a letter for each column: ragged, sparse or dense.
PATTERN(ragged_cross) {
  Str order = op_string(op, "input_order");
  Values ragged = op_group(op, "ragged_values"), splits = op_group(op, "ragged_row_splits");
  Values sparse = op_group(op, "sparse_values"), indices = op_group(op, "sparse_indices");
  Values shapes = op_group(op, "sparse_shape"), dense = op_group(op, "dense_inputs");
  if (count_of(order, 'R') != ragged.count || splits.count != ragged.count ||
      count_of(order, 'S') != sparse.count || indices.count != sparse.count ||
      count_of(order, 'D') != dense.count ||
      (int)order.size != ragged.count + sparse.count + dense.count)
    return false;
  Columns columns = columns_for(builder, scratch, op);
  for (size_t i = 0; i < order.size; i++) {
    if (order.data[i] == 'R')
      add_column(&columns, *ragged.items++, *splits.items++);
    else if (order.data[i] == 'S')
      add_sparse(&columns, *indices.items++, *sparse.items++, *shapes.items++);
    else
      add_dense(&columns, *dense.items++);
  }
  Op *cross = build_op(builder, OP_EXEC_cross, columns.operands, NO_TYPES, NO_ATTRS);
  return op_replace(
      op, VALUES(op_result(cross, 0), as_type_of(builder, op_result(cross, 1), op_result(op, 1))));
}

// Sets, which lie along the last axis.

typedef struct {
  Value *values;
  Value *rows; // The set that each value is in, as an offset in an array of the shape `leading`.
  Value *leading;
} Sets;

static const Sets *sets_at(Builder *builder, Value *values, Value *places, Value *shape) {
  Sets *sets = NEW(builder->context->arena, Sets);
  sets->values = values;
  sets->rows = EXEC(builder, div, places, exec_item(builder, shape, -1));
  sets->leading = exec_items(builder, shape, 0, -1);
  return sets;
}

static const Sets *dense_sets(Builder *builder, Value *x) {
  Value *values = exec_flatten(builder, x), *places = exec_iota(builder, exec_size(builder, x));
  return sets_at(builder, values, places, EXEC(builder, shape, x));
}

static const Sets *sparse_sets(Builder *builder, const Op *op, Value *indices, Value *values,
                               Value *shape) {
  assert_below(builder, indices, shape, "an index is out of range");
  Value *places = flat_places(builder, indices, shape);
  if (op_bool(op, "validate_indices"))
    exec_assert(builder, EXEC(builder, less, exec_int(builder, 0), lengths_of(builder, places)),
                "the indices are out of order");
  return sets_at(builder, values, places, shape);
}

// Groups by row, and within a row by value.
static const Groups *distinct_in_rows(Builder *builder, Value *values, Value *rows) {
  const Groups *by_row = grouped(builder, rows), *by_value = grouped(builder, values);
  Value *starts = EXEC(builder, mul, by_row->ids, by_value->count);
  return grouped(builder, EXEC(builder, add, starts, by_value->ids));
}

// A bit for each state of a value that the operation keeps: 1 is in `a` alone, 2 in `b` alone, and
// 3 in both. 0 for an unknown operation.
static int kept_states(Attr operation) {
  if (attr_is_string(operation, "a-b")) return 1 << 1;
  if (attr_is_string(operation, "b-a")) return 1 << 2;
  if (attr_is_string(operation, "intersection")) return 1 << 3;
  return attr_is_string(operation, "union") ? 1 << 1 | 1 << 2 | 1 << 3 : 0;
}

static const Sparse *combined_sets(Builder *builder, const Sets *a, const Sets *b, int states) {
  exec_assert(builder, EXEC(builder, equal, a->leading, b->leading), "the shapes differ");
  Value *zero = exec_int(builder, 0), *one = exec_int(builder, 1);
  Value *values = EXEC(builder, concat, zero, a->values, b->values);
  Value *rows = EXEC(builder, concat, zero, a->rows, b->rows);
  const Groups *groups = distinct_in_rows(builder, values, rows);
  Value *a_count = exec_dim(builder, a->values, 0);
  Value *lasts = exec_iota(builder, exec_dim(builder, values, 0));
  lasts = reduce_groups(builder, lasts, groups, "max");
  Value *in_a = as_i64(builder, EXEC(builder, less, groups->members, a_count));
  Value *in_b = as_i64(builder, EXEC(builder, less_equal, a_count, lasts));
  Value *state = EXEC(builder, or, in_a, EXEC(builder, shift_left, in_b, one));
  Value *is_kept =
      EXEC(builder, and, EXEC(builder, shift_right, exec_int(builder, states), state), one);
  Value *kept = rows_at(builder, groups->members, true_places(builder, is_kept));
  values = rows_at(builder, values, kept);
  return left_aligned(builder, values, rows_at(builder, rows, kept), a->leading);
}

// Counts.

// How often each value comes in each row. `leading` is empty for a vector, whose one row is 0.
static const Sparse *value_counts(Builder *builder, const Op *op, Value *values, Value *rows,
                                  Value *leading) {
  Value *zero = exec_int(builder, 0), *weights = exec_flatten(builder, op_named(op, "weights"));
  int64_t most = op_int(op, "maxlength");
  values = exec_flatten(builder, as_i64(builder, values));
  exec_assert(builder, EXEC(builder, less_equal, zero, values), "a value to count is negative");
  Value *count = exec_dim(builder, values, 0), *given = exec_dim(builder, weights, 0);
  Value *missing = EXEC(builder, sub, count, given), *one = number(builder, weights, 1);
  exec_assert(builder, EXEC(builder, equal, EXEC(builder, mul, missing, given), zero),
              "there must be a weight for each value, or none");
  weights = EXEC(builder, pad, weights, exec_join(builder, VALUES(zero, missing)), one);
  Value *size = exec_int(builder, most);
  if (most >= 0) {
    Value *kept = true_places(builder, EXEC(builder, less, values, size));
    values = rows_at(builder, values, kept);
    rows = rows_at(builder, rows, kept);
    weights = rows_at(builder, weights, kept);
  } else {
    size = segment_count(builder, values);
    size = EXEC(builder, max, size, exec_int(builder, op_int(op, "minlength")));
  }
  const Groups *groups = distinct_in_rows(builder, values, rows);
  Value *outer = indices_of_places(builder, rows_at(builder, rows, groups->members), leading);
  Value *inner = exec_column(builder, rows_at(builder, values, groups->members));
  Sparse *result = NEW(op->context->arena, Sparse);
  result->indices = EXEC(builder, concat, exec_int(builder, 1), outer, inner);
  result->values = op_bool(op, "binary_output") ? EXEC(builder, broadcast, one, groups->count)
                                                : reduce_groups(builder, weights, groups, "add");
  result->shape = exec_join(builder, VALUES(leading, size));
  return result;
}

#include "convert/tf_to_exec/features.rules.inc"
