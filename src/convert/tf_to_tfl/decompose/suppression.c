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
#include <math.h>

#include "convert/tf_to_tfl/patterns.h"

enum { BOXES, SCORES, LIMIT, MAX_OVERLAP, MIN_SCORE, SIGMA };

static Value *choose(Builder *builder, Value *condition, Value *x, Value *y) {
  return apply(builder, OP_TF_SelectV2, VALUES(condition, x, y));
}

static Value *reshaped(Builder *builder, Value *value, Ints dims) {
  return tf_reshape(builder, value, DT_I32, dims);
}

static Value *floats(Builder *builder, Ints numbers) {
  return tf_cast_elements(builder, tfl_i32_vector(builder, numbers), DT_F32);
}

static Value *length_of(Builder *builder, Value *vector) {
  return reshaped(builder, tf_shape_of(builder, vector, DT_I32), NO_INTS);
}

// 0, 1, 2 and so on, for each element of the vector.
static Value *positions_of(Builder *builder, Value *vector) {
  Values operands = VALUES(tfl_i32(builder, 0), length_of(builder, vector), tfl_i32(builder, 1));
  Type type = type_tensor(type_of_dtype(builder->context, DT_I32), INTS(type_dim(vector->type, 0)));
  return build(builder, OP_TF_Range, operands, type, NO_ATTRS);
}

static Value *column_of(Builder *builder, Value *boxes, int index) {
  return tf_slice(builder, boxes, INTS(0, index), INTS(-1, 1));
}

static Value *side_of(Builder *builder, Value *boxes, int axis) {
  return tf_binary(builder, OP_TF_Sub, column_of(builder, boxes, axis + 2),
                   column_of(builder, boxes, axis));
}

// Box i becomes (top, i, 2 top, i + 1), above all others, if it has no area or `moves_all` holds.
static Value *with_areas(Builder *builder, Value *boxes, Value *positions, Value *moves_all) {
  Value *zero = scalar(builder, boxes, 0);
  Value *area =
      tf_binary(builder, OP_TF_Mul, side_of(builder, boxes, 0), side_of(builder, boxes, 1));
  Value *is_moved =
      tf_binary(builder, OP_TF_LogicalOr, tf_binary(builder, OP_TF_Equal, area, zero), moves_all);
  Value *highest = apply(builder, OP_TF_Max, VALUES(boxes, tfl_i32_vector(builder, INTS(0, 1))));
  Value *top = tf_binary(builder, OP_TF_Maximum, highest, scalar(builder, boxes, 1));
  Value *first = tf_binary(builder, OP_TF_AddV2,
                           tf_binary(builder, OP_TF_Mul, top, floats(builder, INTS(1, 0, 2, 0))),
                           floats(builder, INTS(0, 0, 0, 1)));
  Value *column = reshaped(builder, tf_cast_elements(builder, positions, DT_F32), INTS(DYNAMIC, 1));
  Value *shifts = tf_binary(builder, OP_TF_Mul, column, floats(builder, INTS(0, 1, 0, 1)));
  return choose(builder, is_moved, tf_binary(builder, OP_TF_AddV2, shifts, first), boxes);
}

// The next float above a threshold in [0, 1), and else 1.
static Value *just_above(Builder *builder, Value *threshold) {
  Value *step = tf_binary(builder, OP_TF_Mul, threshold, scalar(builder, threshold, 0x1.2p-24));
  step = tf_binary(builder, OP_TF_Maximum, step, scalar(builder, threshold, FLT_MIN));
  return tf_binary(builder, OP_TF_Minimum, tf_binary(builder, OP_TF_AddV2, threshold, step),
                   scalar(builder, threshold, 1));
}

// The default threshold is minus infinity. A comparison with that, or with the lowest float, would
// make tfl-keep-nonfinite repair each op before it, so there the halves are compared.
static Value *is_above(Builder *builder, Value *scores, Value *threshold) {
  Attr known = value_dense(threshold);
  if (!known || dense_count(known) != 1 || dense_float(known, 0) > -FLT_MAX)
    return tf_binary(builder, OP_TF_Greater, scores, threshold);
  Value *halves = tf_binary(builder, OP_TF_Mul, scores, scalar(builder, scores, 0.5));
  double half = fmax(dense_float(known, 0) / 2, -0.75 * FLT_MAX);
  return tf_binary(builder, OP_TF_Greater, halves, scalar(builder, scores, half));
}

// From the number of scores down to 1, and 0 for those that do not pass the threshold.
static Value *ranks_of(Builder *builder, Value *scores, Value *positions, Value *threshold) {
  Value *passes = is_above(builder, scores, threshold);
  Value *count = length_of(builder, scores);
  // A NaN does not pass, and must not upset the sort.
  Value *keys = choose(builder, passes, scores, threshold);
  Op *sort = build_op(builder, OP_TFL_topk_v2, VALUES(keys, count),
                      TYPES(scores->type, positions->type), NO_ATTRS);
  Values operands =
      VALUES(reshaped(builder, op_result(sort, 1), INTS(DYNAMIC, 1)),
             tf_binary(builder, OP_TF_Sub, count, positions), tf_shape_of(builder, scores, DT_I32));
  Value *ranks = build(builder, OP_TFL_scatter_nd, operands, positions->type, NO_ATTRS);
  return choose(builder, passes, tf_cast_elements(builder, ranks, DT_F32),
                scalar(builder, scores, 0));
}

// The scores of the padded selection. A 0 is appended to them, for the padding to point at.
static Value *scores_of(Builder *builder, Value *scores, Value *indices, Value *count) {
  Value *axis = tfl_i32(builder, 0);
  Value *all = apply(builder, OP_TF_ConcatV2, VALUES(scores, floats(builder, INTS(0)), axis));
  Value *counts = tf_binary(builder, OP_TF_Less, positions_of(builder, indices), count);
  Value *at = choose(builder, counts, indices, length_of(builder, scores));
  return apply(builder, OP_TF_GatherV2, VALUES(all, at, axis));
}

static Op *build_kernel(Builder *builder, Values operands) {
  int64_t limit;
  if (!value_int(operands.items[LIMIT], &limit) || limit < 0) limit = DYNAMIC;
  Type i32 = type_of_dtype(builder->context, DT_I32), indices = type_tensor(i32, INTS(limit)),
       scores = type_with_dims(operands.items[SCORES]->type, INTS(limit)),
       count = type_scalar_tensor(i32);
  if (operands.count > SIGMA)
    return build_op(builder, OP_TFL_non_max_suppression_v5, operands, TYPES(indices, scores, count),
                    NO_ATTRS);
  return build_op(builder, OP_TFL_non_max_suppression_v4, operands, TYPES(indices, count),
                  NO_ATTRS);
}

// The padded indices, their scores if the op gives any, and their number.
static Values select_boxes(Builder *builder, const Op *op, Arena *scratch) {
  Values operands = {0}, results = {0};
  vec_extend(scratch, &operands, op->operands);
  Value *scores = operands.items[SCORES], *overlap = operands.items[MAX_OVERLAP];
  if (op->id == OP_TF_NonMaxSuppressionV2)
    vec_push(scratch, &operands, scalar(builder, scores, -INFINITY));
  Value *zero = scalar(builder, scores, 0), *one = scalar(builder, scores, 1);
  Value *sigma = operands.count > SIGMA ? operands.items[SIGMA] : zero;
  Value *is_hard = tf_binary(builder, OP_TF_LessEqual, sigma, zero);
  Value *positions = positions_of(builder, scores), *threshold = operands.items[MIN_SCORE];

  // Nothing overlaps by more than 1, and a soft sigma makes TensorFlow ignore the threshold.
  Value *keeps_all = tf_binary(builder, OP_TF_LogicalAnd, is_hard,
                               tf_binary(builder, OP_TF_GreaterEqual, overlap, one));
  operands.items[BOXES] = with_areas(builder, operands.items[BOXES], positions, keeps_all);
  operands.items[MAX_OVERLAP] = choose(builder, is_hard, just_above(builder, overlap), one);
  operands.items[MIN_SCORE] = choose(builder, is_hard, zero, threshold);
  operands.items[SCORES] =
      choose(builder, is_hard, ranks_of(builder, scores, positions, threshold), scores);

  vec_extend(scratch, &results, build_kernel(builder, operands)->results);
  if (operands.count > SIGMA) {
    Value *own = scores_of(builder, scores, results.items[0], vec_last(results));
    results.items[1] = choose(builder, is_hard, own, results.items[1]);
  }
  return results;
}

PATTERN(suppress_as_tensorflow) {
  if (!has_dtype(op_operand(op, BOXES), DT_F32) || !has_dtype(op_operand(op, MAX_OVERLAP), DT_F32))
    return false;
  Values padded = select_boxes(builder, op, scratch), results = {0};
  Value *start = tfl_i32_vector(builder, INTS(0)),
        *size = reshaped(builder, vec_last(padded), INTS(1));
  FOR_EACH(result, op->results) {
    Value *whole = padded.items[result->index];
    bool is_trimmed = !op_bool(op, "pad_to_max_output_size") && !has_rank(whole, 0);
    vec_push(scratch, &results,
             is_trimmed
                 ? build(builder, OP_TFL_slice, VALUES(whole, start, size), result->type, NO_ATTRS)
                 : build(builder, OP_TF_Identity, VALUES(whole), result->type, NO_ATTRS));
  }
  return op_replace(op, results);
}

#include "convert/tf_to_tfl/decompose/suppression.rules.inc"
