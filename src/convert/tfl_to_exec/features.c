// Lowers the builtins that turn words and ids into features.
#include "convert/tfl_to_exec/patterns.h"

// The sum in each of the segments that `positions` name, in an array of [leading..., rest...].
static Value *segment_sums(Builder *builder, Value *x, Value *positions, Value *leading) {
  Value *rest = exec_items(builder, EXEC(builder, shape, x), 1, INT64_MAX);
  Value *zeros = exec_fill(builder, x, exec_join(builder, VALUES(leading, rest)), 0);
  return exec_scatter(builder, zeros, positions, x, "add", NULL);
}

PATTERN(sparse_lookup) {
  Value *rows =
      EXEC(builder, gather, op_named(op, "table"), op_named(op, "ids"), exec_int(builder, 0));
  Value *weights = exec_along_axis(builder, op_named(op, "weights"), rows, 0);
  Value *leading = exec_items(builder, op_named(op, "dense_shape"), 0, -1);
  Value *positions =
      EXEC(builder, slice, op_named(op, "indices"), exec_ints(builder, INTS(0, 0)),
           exec_join(builder, VALUES(exec_int(builder, -1), exec_dim(builder, leading, 0))));
  Value *sums = segment_sums(builder, EXEC(builder, mul, rows, weights), positions, leading);
  Str combiner = op_string(op, "combiner");
  if (str_is(combiner, "SUM")) return op_replace_with(op, sums);
  bool is_mean = str_is(combiner, "MEAN");
  Value *totals = segment_sums(builder, is_mean ? weights : EXEC(builder, mul, weights, weights),
                               positions, leading);
  if (!is_mean) totals = EXEC(builder, sqrt, totals);
  Value *ones = exec_fill(builder, weights, EXEC(builder, shape, weights), 1);
  Value *is_empty = EXEC(builder, equal, segment_sums(builder, ones, positions, leading),
                         number(builder, ones, 0));
  return op_replace_with(op,
                         EXEC(builder, select, is_empty, sums, EXEC(builder, div, sums, totals)));
}

// [functions, seeds] of 0 or 1.
static Value *projected_bits(Builder *builder, const Op *op) {
  Value *seeds = op_named(op, "seeds"), *x = op_named(op, "input"),
        *weights = op_named(op, "weights");
  if (is_none(weights))
    weights = exec_fill(builder, seeds, exec_items(builder, EXEC(builder, shape, x), 0, 1), 1);
  return exec_cast(builder, EXEC(builder, hash_signs, seeds, x, weights), DT_I32);
}

#include "convert/tfl_to_exec/features.rules.inc"
