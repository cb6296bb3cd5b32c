// Lowers the ops on ragged tensors.
#include "convert/tf_to_exec/rows.h"

// The positions, as rows of a matrix, of a ragged tensor's items at some depth, and its bounds so
// far.
typedef struct {
  Value *positions, *bounds;
} Layout;

static Layout outermost(Builder *builder, Value *count) {
  return (Layout){exec_column(builder, exec_iota(builder, count)),
                  exec_join(builder, VALUES(count))};
}

static Layout deeper(Builder *builder, Layout outer, Value *rows) {
  Value *places = places_in_rows(builder, rows),
        *inherited = rows_at(builder, outer.positions, rows);
  Value *positions =
      EXEC(builder, concat, exec_int(builder, 1), inherited, exec_column(builder, places));
  return (Layout){positions,
                  exec_join(builder, VALUES(outer.bounds, segment_count(builder, places)))};
}

static Layout split_layout(Builder *builder, Layout outer, Value *splits) {
  if (!outer.bounds)
    outer =
        outermost(builder, EXEC(builder, sub, exec_dim(builder, splits, 0), exec_int(builder, 1)));
  return deeper(builder, outer, row_ids(builder, splits, exec_item(builder, splits, -1)));
}

static bool are_known_partitions(Attrs kinds, int count) {
  for (int i = 0; i < kinds.count; i++)
    if (!attr_is_string(kinds.items[i], "ROW_SPLITS") &&
        !attr_is_string(kinds.items[i], i ? "VALUE_ROWIDS" : "FIRST_DIM_SIZE"))
      return false;
  return count && kinds.count == count;
}

// The shape that is asked for may leave dimensions open with -1, or all of them as a scalar.
static Value *dense_shape(Builder *builder, const Op *op, Value *bounds) {
  Value *asked = as_i64(builder, op_named(op, "shape"));
  Value *own = exec_items(builder, EXEC(builder, shape, op_named(op, "values")), 1, INT64_MAX);
  return EXEC(builder, select, EXEC(builder, less, asked, exec_int(builder, 0)),
              exec_join(builder, VALUES(bounds, own)), asked);
}

// With one ragged axis, each place of the result gathers its value, or a filler after the last.
static Value *padded_rows(Builder *builder, const Op *op, Value *splits) {
  Value *starts = exec_items(builder, splits, 0, -1),
        *ends = exec_items(builder, splits, 1, INT64_MAX);
  Value *longest = exec_reduce_all(builder, EXEC(builder, sub, ends, starts), "max");
  longest = EXEC(builder, max, longest, exec_int(builder, 0));
  Value *shape =
      dense_shape(builder, op, exec_join(builder, VALUES(exec_dim(builder, ends, 0), longest)));
  Value *rows = exec_column(builder, exec_iota(builder, exec_item(builder, shape, 0)));
  Value *places = EXEC(builder, add, exec_gather_or_zeros(builder, starts, rows, 0),
                       exec_iota(builder, exec_item(builder, shape, 1)));
  Value *is_inside = EXEC(builder, less, places, exec_gather_or_zeros(builder, ends, rows, 0));
  Value *values = op_named(op, "values");
  Value *filler = EXEC(
      builder, broadcast, op_named(op, "default_value"),
      exec_join(builder, VALUES(exec_int(builder, 1), exec_items(builder, shape, 2, INT64_MAX))));
  return rows_at(builder, EXEC(builder, concat, exec_int(builder, 0), values, filler),
                 EXEC(builder, select, is_inside, places, exec_dim(builder, values, 0)));
}

PATTERN(ragged_to_dense) {
  Values partitions = op_group(op, "row_partition_tensors");
  Attrs kinds = op_attr(op, "row_partition_types")->items;
  if (!are_known_partitions(kinds, partitions.count)) return false;
  if (kinds.count == 1 && attr_is_string(kinds.items[0], "ROW_SPLITS"))
    return op_replace_with(op, padded_rows(builder, op, as_i64(builder, partitions.items[0])));
  Layout layout = {0};
  for (int i = 0; i < kinds.count; i++) {
    Value *partition = as_i64(builder, partitions.items[i]);
    if (attr_is_string(kinds.items[i], "ROW_SPLITS"))
      layout = split_layout(builder, layout, partition);
    else
      layout = i ? deeper(builder, layout, partition) : outermost(builder, partition);
  }
  Value *values = op_named(op, "values"), *shape = dense_shape(builder, op, layout.bounds);
  Value *blank = EXEC(builder, broadcast, op_named(op, "default_value"), shape);
  return op_replace_with(op, exec_scatter(builder, blank, layout.positions, values, NULL, "skip"));
}

// The values' own further axes count as ragged ones whose rows are all equally long.
PATTERN(ragged_to_sparse) {
  Value *values = op_named(op, "rt_dense_values");
  Values all_splits = op_group(op, "rt_nested_splits");
  if (!is_ranked(values) || !all_splits.count) return false;
  Layout layout = {0};
  FOR_EACH(splits, all_splits) layout = split_layout(builder, layout, splits);
  for (int axis = 1; axis < values->type->rank; axis++) {
    Value *size = exec_dim(builder, values, axis);
    Value *count = EXEC(builder, mul, exec_dim(builder, layout.positions, 0), size);
    layout = deeper(builder, layout, EXEC(builder, div, exec_iota(builder, count), size));
  }
  return op_replace(op, VALUES(layout.positions, exec_flatten(builder, values), layout.bounds));
}

PATTERN(ragged_gather) {
  Value *indices = op_named(op, "indices"), *one = exec_int(builder, 1);
  Values all_splits = op_group(op, "params_nested_splits"), results = {0};
  int uniform_count = op->results.count - 1 - all_splits.count;
  if (uniform_count < 0) return false;
  for (int axis = 1; axis <= uniform_count; axis++) {
    Value *rows = exec_reduce_all(
        builder, exec_items(builder, EXEC(builder, shape, indices), 0, axis), "mul");
    Value *splits = EXEC(builder, mul, exec_iota(builder, EXEC(builder, add, rows, one)),
                         exec_dim(builder, indices, axis));
    vec_push(scratch, &results, as_type_of(builder, splits, op_result(op, 0)));
  }
  indices = exec_flatten(builder, as_i64(builder, indices));
  FOR_EACH(given, all_splits) {
    Value *old = as_i64(builder, given), *starts = rows_at(builder, old, indices);
    Value *ends = rows_at(builder, old, EXEC(builder, add, indices, one));
    Value *splits = splits_of(builder, EXEC(builder, sub, ends, starts));
    Value *rows = row_ids(builder, splits, exec_item(builder, splits, -1));
    indices = EXEC(builder, add, rows_at(builder, starts, rows), places_in_rows(builder, rows));
    vec_push(scratch, &results, as_type_of(builder, splits, given));
  }
  vec_push(scratch, &results, rows_at(builder, op_named(op, "params_dense_values"), indices));
  return op_replace(op, results);
}

// A variant holds a tuple of the splits and then the values.
PATTERN(ragged_to_variant) {
  Attr count = attr_i64(op->context, op->operands.count - 1);
  if (op_bool(op, "batched_input"))
    return op_replace_with(op,
                           build(builder, OP_EXEC_ragged_unstack, op->operands, NULL, NO_ATTRS));
  return op_replace_with(
      op, build(builder, OP_EXEC_tuple, op->operands, NULL, ATTRS({"structure_count", count})));
}

PATTERN(ragged_from_variant) {
  NamedAttrs attrs = ATTRS({"ragged_rank", op_attr(op, "input_ragged_rank")});
  Types types = types_of(scratch, op->results);
  return op_replace(op,
                    build_op(builder, OP_EXEC_ragged_stack, op->operands, types, attrs)->results);
}

#include "convert/tf_to_exec/ragged.rules.inc"
