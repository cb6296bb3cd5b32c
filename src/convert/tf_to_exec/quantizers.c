// Lowers TensorFlow's own ops that quantize and dequantize a tensor.
#include <float.h>

#include "convert/tf_to_exec/rows.h"

// A range as it broadcasts along the axis of `x` that the attribute names. -1 is none.
static Value *for_channels(Builder *builder, Value *range, Value *x, Attr axis) {
  return axis->integer == -1 ? exec_scalar(builder, range)
                             : exec_along_axis(builder, range, x, axis->integer);
}

// The least or the largest value, of each channel or of all.
static Value *extreme(Builder *builder, Value *x, Attr axis, const char *combiner) {
  if (axis->integer == -1) return exec_reduce_all(builder, x, combiner);
  Value *is_other = EXEC(builder, not_equal, exec_iota(builder, exec_rank(builder, x)),
                         exec_int(builder, axis->integer));
  return exec_reduce(builder, x, exec_flatten(builder, EXEC(builder, where, is_other)), combiner);
}

static Value *clamped(Builder *builder, Value *x, Value *low, Value *high) {
  return EXEC(builder, max, EXEC(builder, min, x, high), low);
}

static Value *half_up(Builder *builder, Value *x) {
  return EXEC(builder, floor, EXEC(builder, add, x, number(builder, x, 0.5)));
}

// The scale that takes `limit` to `level`, or a huge one if their signs differ.
static Value *scale_for(Builder *builder, Value *level, Value *limit) {
  Value *fits = EXEC(builder, less, number(builder, limit, 0), EXEC(builder, mul, level, limit));
  double huge = has_dtype(limit, DT_F16) ? 65504 : has_dtype(limit, DT_F64) ? DBL_MAX : 0x1.fep127;
  return EXEC(builder, select, fits, EXEC(builder, div, level, limit),
              number(builder, limit, huge));
}

// The levels are symmetric about 0, and reach the end of the range that needs the coarser step.
static Value *requantized(Builder *builder, const Op *op, Value *x, Value *min, Value *max,
                          Value *bits) {
  Attr axis = op_attr(op, "axis");
  bool is_given = op_bool(op, "range_given"), is_signed = op_bool(op, "signed_input");
  assert_below(builder, EXEC(builder, sub, as_i64(builder, bits), exec_int(builder, 1)),
               exec_int(builder, is_signed ? 61 : 62), "num_bits is out of range");
  min = for_channels(builder, is_given ? min : extreme(builder, x, axis, "min"), x, axis);
  max = for_channels(builder, is_given ? max : extreme(builder, x, axis, "max"), x, axis);
  if (is_given) exec_assert(builder, EXEC(builder, less_equal, min, max), "the range is empty");
  Value *one = exec_int(builder, 1);
  Value *count = EXEC(builder, shift_left, one,
                      EXEC(builder, sub, as_i64(builder, bits), exec_int(builder, is_signed)));
  Value *last = as_type_of(builder, EXEC(builder, sub, count, one), x);
  Value *first =
      !is_signed
          ? number(builder, x, 0)
          : EXEC(builder, neg, op_bool(op, "narrow_range") ? last : as_type_of(builder, count, x));
  Value *by_min = scale_for(builder, first, min), *by_max = scale_for(builder, last, max);
  Value *takes_min = EXEC(builder, less, by_min, by_max);
  Value *step = EXEC(builder, select, takes_min, EXEC(builder, div, min, first),
                     EXEC(builder, div, max, last));
  if (is_given) {
    min = EXEC(builder, select, takes_min, min, EXEC(builder, mul, first, step));
    x = clamped(builder, x, min,
                EXEC(builder, select, takes_min, EXEC(builder, mul, last, step), max));
  }
  x = EXEC(builder, mul, x, EXEC(builder, min, by_min, by_max));
  x = attr_is_string(op_attr(op, "round_mode"), "HALF_UP") ? half_up(builder, x)
                                                           : EXEC(builder, round, x);
  return EXEC(builder, mul, x, step);
}

// The least value of a quantized tensor's type, and the number of steps to the largest.
static double lowest_level(const Value *x) {
  DType dtype = type_dtype(x->type);
  return dtype_class(dtype) == CLASS_SIGNED ? -exp2(dtype_bits(dtype) - 1) : 0;
}
static double level_steps(const Value *x) { return exp2(dtype_bits(type_dtype(x->type))) - 1; }
static double highest_level(const Value *x) { return lowest_level(x) + level_steps(x); }

typedef struct {
  Value *min, *max;
} Range;

// The op's range, with 0 in it and of at least its least width.
static const Range *widened_range(Builder *builder, const Op *op) {
  Value *min = op_named(op, "min_range"), *max = op_named(op, "max_range");
  exec_assert(builder, EXEC(builder, less_equal, min, max), "the range is empty");
  Value *size = EXEC(builder, abs, min);
  size = exec_clamp(builder, EXEC(builder, max, size, EXEC(builder, abs, max)), 1, INFINITY);
  Value *width =
      EXEC(builder, mul, size, number(builder, min, op_float(op, "ensure_minimum_range")));
  Range *range = NEW(op->context->arena, Range);
  range->min = exec_clamp(builder, min, -INFINITY, 0);
  range->max = exec_clamp(builder, EXEC(builder, max, max, EXEC(builder, add, range->min, width)),
                          0, INFINITY);
  return range;
}

#include "convert/tf_to_exec/quantizers.rules.inc"
