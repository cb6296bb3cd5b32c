// Lowers the ops on sequences of labels: connectionist temporal classification (CTC), and edit
// distances.
#include "convert/tf_to_exec/rows.h"

// Of [batch, time] labels, those that are not negative.
static const Sparse *decoded(Builder *builder, Value *labels) {
  Value *places = EXEC(builder, where, EXEC(builder, less_equal, exec_int(builder, 0), labels));
  Value *values = EXEC(builder, gather_nd, labels, places), *rows = column(builder, places, 0);
  return left_aligned(builder, values, rows,
                      exec_items(builder, EXEC(builder, shape, labels), 0, 1));
}

static Value *log_softmax(Builder *builder, Value *logits) {
  return build(builder, OP_EXEC_softmax, VALUES(logits), NULL,
               ATTRS({"logarithm", attr_bool(builder->context, true)}));
}

PATTERN(beam_search) {
  int count = op->results.count / 3;
  Values operands = VALUES(log_softmax(builder, op_operand(op, 0)), op_operand(op, 1));
  Op *search = build_op(builder, OP_EXEC_ctc_beam_search, operands, NO_TYPES,
                        ATTRS({"beam_width", op_attr(op, "beam_width")},
                              {"path_count", attr_i64(op->context, count)},
                              {"merge_repeated", op_attr(op, "merge_repeated")}));
  Values results = {NEW_ARRAY(scratch, Value *, op->results.count), op->results.count, 0};
  for (int i = 0; i < count; i++) {
    const Sparse *path = decoded(builder, exec_item(builder, op_result(search, 0), i));
    results.items[i] = path->indices;
    results.items[count + i] = path->values;
    results.items[2 * count + i] = path->shape;
  }
  vec_last(results) = op_result(search, 1);
  return op_replace(op, results);
}

// The splits of the sequences along the last axis, within an array of the shape `leading`.
static Value *sequence_splits(Builder *builder, Value *indices, Value *leading) {
  Value *axes = exec_iota(builder, exec_dim(builder, leading, 0));
  Value *outer = EXEC(builder, gather, indices, axes, exec_int(builder, 1));
  assert_below(builder, outer, leading, "an index is out of range");
  Value *rows = flat_places(builder, outer, leading);
  exec_assert(builder, EXEC(builder, less_equal, exec_int(builder, 0), lengths_of(builder, rows)),
              "the indices are out of order");
  return splits_of(builder, row_lengths(builder, rows, exec_reduce_all(builder, leading, "mul")));
}

#include "convert/tf_to_exec/sequences.rules.inc"
