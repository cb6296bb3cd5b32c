// Non-maximum suppression, with TensorFlow's results. LiteRT's kernel differs in four ways:
//
// - It puts a selected box back among the candidates, and relies on the box suppressing itself. One
//   without area does not, so it is swapped for a box that lies apart from all others.
// - It suppresses at an overlap that equals the threshold, so it gets the next float.
// - It takes equal scores in any order, so it gets their ranks, in which the lower index wins.
// - It always pads the selection, and tells how much of it counts.
//
// Soft suppression computes with the scores themselves. There, ties stay in LiteRT's order, and an
// exact copy of a selected box is dropped where TensorFlow lowers its score.
#include <float.h>

#include "convert/exec_to_tfl/patterns.h"

static Value *floats(Builder *builder, Ints numbers) {
  return exec_cast(builder, exec_ints(builder, numbers), DT_F32);
}

static Value *coordinate(Builder *builder, Value *boxes, int index) {
  return EXEC(builder, slice, boxes, exec_ints(builder, INTS(0, index)),
              exec_ints(builder, INTS(-1, 1)));
}

// The height or the width of each box, as a column.
static Value *side(Builder *builder, Value *boxes, int axis) {
  Value *start = coordinate(builder, boxes, axis);
  return EXEC(builder, sub, coordinate(builder, boxes, axis + 2), start);
}

// The default threshold is minus infinity. A comparison with that, or with the lowest float, would
// make tfl-keep-nonfinite repair each op before it, so there the halves are compared.
static Value *is_above(Builder *builder, Value *scores, Value *threshold) {
  Attr known = value_dense(threshold);
  if (!known || dense_float(known, 0) > -FLT_MAX) return EXEC(builder, less, threshold, scores);
  Value *half = number(builder, scores, fmax(dense_float(known, 0) / 2, -0.75 * FLT_MAX));
  return EXEC(builder, less, half, EXEC(builder, mul, scores, number(builder, scores, 0.5)));
}

static Type selection_type(const Value *limit, DType dtype) {
  int64_t length;
  if (!value_int(limit, &length) || length < 0) length = DYNAMIC;
  return type_tensor(type_of_dtype(limit->type->context, dtype), INTS(length));
}

// The builtin takes only boxes. Here each step of a loop picks the best candidate that is left, or
// -1.
PATTERN(suppress_by_overlaps) {
  if (!op_bool(op, "overlaps") || !dense_is_all(value_dense(op_operand(op, 5)), 0)) return false;
  Value *scores = op_operand(op, 1), *zero = exec_int(builder, 0),
        *count = exec_dim(builder, scores, 0);
  Value *steps = EXEC(builder, min, as_i64(builder, op_operand(op, 2)), count);
  Value *places = exec_cast(builder, exec_iota(builder, count), DT_I32),
        *none = number(builder, places, -1);
  Value *picks = exec_fill(builder, places, exec_flatten(builder, steps), -1);
  Value *passes = is_above(builder, scores, op_operand(op, 4));
  // In this order, the best candidate is the first.
  Value *order = build(builder, OP_EXEC_arg_sort,
                       VALUES(EXEC(builder, select, passes, scores, op_operand(op, 4)), count),
                       NULL, ATTRS({"descending", attr_bool(op->context, true)}));
  order = exec_cast(builder, order, DT_I32);
  Value *waiting = exec_cast(builder, EXEC(builder, gather, passes, order, zero), DT_I32);

  CountedLoop loop = loop_open(builder, scratch, steps, VALUES(waiting, picks));
  Builder *body = &loop.body;
  waiting = loop.state.items[0];
  Value *first = exec_cast(body, EXEC(body, arg_max, waiting, zero), DT_I32),
        *best = EXEC(body, gather, order, first, zero);
  Value *is_real = exec_cast(body, EXEC(body, gather, waiting, first, zero), DT_BOOL);
  Value *pick = exec_flatten(body, EXEC(body, select, is_real, best, none));
  Value *start = exec_flatten(body, exec_cast(body, loop.step, DT_I32));
  picks = build(body, OP_TFL_dynamic_update_slice, VALUES(loop.state.items[1], pick, start),
                picks->type, NO_ATTRS);
  Value *overlaps = EXEC(
      body, gather, EXEC(body, gather, op_operand(op, 0), best, exec_int(body, 1)), order, zero);
  Value *leaves = EXEC(body, or, EXEC(body, less, op_operand(op, 3), overlaps),
                       EXEC(body, equal, places, first));
  waiting = EXEC(body, select, leaves, number(body, waiting, 0), waiting);
  picks = loop_close(&loop, scratch, VALUES(waiting, picks)).items[1];
  Value *found = exec_reduce_keeping(
      builder, exec_cast(builder, EXEC(builder, less, none, picks), DT_I32), INTS(0), "add");
  picks = EXEC(builder, slice, picks, tfl_i32_vector(builder, INTS(0)), found);
  return op_replace(op, VALUES(as_i64(builder, picks), EXEC(builder, gather, scores, picks, zero)));
}

// A loop with a step for each class of each image, which fills in one row of the result.
PATTERN(suppress_each_class) {
  Value *boxes = op_operand(op, 0), *scores = op_operand(op, 1), *zero = exec_int(builder, 0);
  if (!has_rank(boxes, 4) || !has_rank(scores, 3)) return false;
  Value *batch = exec_dim(builder, scores, 0), *classes = exec_dim(builder, scores, 2);
  Value *variants = exec_dim(builder, boxes, 2),
        *count = exec_product(builder, VALUES(batch, classes));
  Value *kept =
      EXEC(builder, min, as_i64(builder, op_operand(op, 2)), exec_dim(builder, scores, 1));
  Value *limit = exec_cast(builder, kept, DT_I32), *none = number(builder, limit, -1);
  boxes = exec_merge_axes(builder, exec_transpose(builder, boxes, INTS(0, 2, 1, 3)), 0, 2);
  scores = exec_merge_axes(builder, exec_transpose(builder, scores, INTS(0, 2, 1)), 0, 2);
  int64_t width = type_dim(result_type(op, 0), 2);
  Value *rows =
      build(builder, OP_EXEC_broadcast, VALUES(none, exec_join(builder, VALUES(count, kept))),
            type_with_dims(none->type, INTS(type_dim(scores->type, 0), width)), NO_ATTRS);

  CountedLoop loop = loop_open(builder, scratch, count, VALUES(rows));
  Builder *body = &loop.body;
  // The classes of an image have boxes of their own, or share one set.
  Value *step = exec_cast(body, loop.step, DT_I32);
  Value *sharing =
      EXEC(body, div, exec_cast(body, classes, DT_I32), exec_cast(body, variants, DT_I32));
  Value *own = EXEC(body, gather, boxes, EXEC(body, div, step, sharing), zero);
  Value *operands[] = {own,
                       EXEC(body, gather, scores, step, zero),
                       limit,
                       op_operand(op, 3),
                       op_operand(op, 4),
                       number(body, scores, 0)};
  Op *nms =
      build_op(body, OP_EXEC_nms, (Values){operands, COUNT_OF(operands), 0}, NO_TYPES, NO_ATTRS);
  Value *found = exec_cast(body, op_result(nms, 0), DT_I32);
  Value *missing = EXEC(body, sub, kept, exec_dim(body, found, 0));
  found = EXEC(body, pad, found, exec_join(body, VALUES(zero, missing)), none);
  found = exec_reshape(body, found,
                       VALUES(exec_int(body, 1), width == DYNAMIC ? kept : exec_int(body, width)));
  Value *start = exec_cast(body, exec_join(body, VALUES(step, zero)), DT_I32);
  rows = build(body, OP_TFL_dynamic_update_slice, VALUES(loop.state.items[0], found, start),
               rows->type, NO_ATTRS);
  rows = as_i64(builder, loop_close(&loop, scratch, VALUES(rows)).items[0]);
  return op_replace_with(op, exec_regroup_axes(builder, rows, 0, 1, VALUES(batch, classes)));
}

#include "convert/exec_to_tfl/suppression.rules.inc"
