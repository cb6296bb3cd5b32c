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

#include "convert/exec_to_tfl/suppression.rules.inc"
