// Lowers the ops on code points, and those of TensorFlow Text.
#include "convert/to_exec/patterns.h"

PATTERN(decode_unicode) {
  Op *decode = build_op(builder, OP_EXEC_decode_unicode, op->operands, NO_TYPES,
                        rule_inherit(scratch, op, OP_EXEC_decode_unicode, NO_ATTRS));
  Values results = VALUES(as_type_of(builder, op_result(decode, 0), op_result(op, 0)),
                          op_result(decode, 1), op_result(decode, 2));
  return op_replace(op, SUBLIST(results, 0, op->results.count));
}

static Value *row_lengths(Builder *builder, Value *splits) {
  return EXEC(builder, sub, exec_items(builder, splits, 1, INT64_MAX),
              exec_items(builder, splits, 0, -1));
}

PATTERN(split_into_word_pieces) {
  Op *split =
      build_op(builder, OP_EXEC_tokenize_wordpiece, VALUES(op_operand(op, 1), op_operand(op, 0)),
               NO_TYPES, rule_inherit(scratch, op, OP_EXEC_tokenize_wordpiece, NO_ATTRS));
  Value *rows = op_result(split, 3);
  if (str_is(op_string(op, "output_row_partition_type"), "row_lengths"))
    rows = row_lengths(builder, rows);
  return op_replace(op,
                    VALUES(op_result(split, 0), rows, op_result(split, 1), op_result(split, 2)));
}

// For each of `values`, how many of the sorted vector's items are below it.
static Value *count_below(Builder *builder, Value *sorted, Value *values) {
  Value *zero = exec_int(builder, 0);
  return exec_flatten(builder,
                      EXEC(builder, search_sorted, EXEC(builder, expand_dims, sorted, zero),
                           EXEC(builder, expand_dims, values, zero)));
}

// The segments of a row take turns until the budget is spent. Before item `j` of one segment, each
// earlier segment has had j + 1 turns and each other j, unless it has run out. `lengths` is
// [segment, row].
static Value *round_robin_mask(Builder *builder, Value *budget, Value *lengths, int segment,
                               Value *values, Value *splits) {
  Value *zero = exec_int(builder, 0), *one = exec_int(builder, 1);
  Value *places = exec_iota(builder, exec_size(builder, values));
  Value *rows =
      EXEC(builder, sub, count_below(builder, splits, EXEC(builder, add, places, one)), one);
  Value *positions = EXEC(builder, sub, places, EXEC(builder, gather, splits, rows, zero));
  Value *is_earlier = EXEC(builder, less, exec_iota(builder, exec_dim(builder, lengths, 0)),
                           exec_int(builder, segment));
  Value *turns = EXEC(builder, add, exec_column(builder, as_i64(builder, is_earlier)), positions);
  Value *taken = EXEC(builder, min, turns, EXEC(builder, gather, lengths, rows, one));
  return EXEC(builder, less, exec_reduce(builder, taken, zero, "add"), budget);
}

PATTERN(trim_round_robin) {
  Values values = op_group(op, "input_values"), splits = op_group(op, "input_row_splits");
  bool trims = op_is(op, OP_TF_TFText_RoundRobinTrim);
  if (!values.count || op->results.count != (1 + trims) * values.count) return false;
  Value *zero = exec_int(builder, 0), *budget = as_i64(builder, op_operand(op, 0));
  Values rows = VALUES(zero), results = {0}, new_splits = {0};
  FOR_EACH(own, splits) {
    vec_push(scratch, &rows,
             EXEC(builder, expand_dims, row_lengths(builder, as_i64(builder, own)), zero));
  }
  Value *lengths = build(builder, OP_EXEC_concat, rows, NULL, NO_ATTRS);
  for (int i = 0; i < values.count; i++) {
    Value *own = as_i64(builder, splits.items[i]);
    Value *mask = round_robin_mask(builder, budget, lengths, i, values.items[i], own);
    if (!trims) {
      vec_push(scratch, &results, mask);
      continue;
    }
    Value *kept = exec_flatten(builder, EXEC(builder, where, mask));
    vec_push(scratch, &results, EXEC(builder, gather, values.items[i], kept, zero));
    vec_push(scratch, &new_splits,
             as_type_of(builder, count_below(builder, kept, own), splits.items[i]));
  }
  vec_extend(scratch, &results, new_splits);
  return op_replace(op, results);
}

#include "convert/tf_to_exec/text.rules.inc"
