// Lowers the ops on regions of images that data or chance decide: fractional pools, glimpses and
// outlines.
#include "convert/tf_to_exec/random.h"
#include "convert/tf_to_exec/rows.h"

// Fractional pools (Graham, 2014).

static bool pools_only_space(Attr ratios) {
  Attr *items = ratios->items.items;
  return ratios->items.count == 4 && items[0]->real == 1 && items[3]->real == 1 &&
         items[1]->real >= 1 && items[2]->real >= 1;
}

// Multiples of the ratio from a random start, rounded up.
static Value *spaced_boundaries(Builder *builder, Value *size, Value *count, Values source) {
  Value *one = exec_int(builder, 1),
        *length = exec_cast(builder, EXEC(builder, div, size, count), DT_F64);
  Value *real_size = as_type_of(builder, size, length),
        *real_count = as_type_of(builder, count, length);
  Value *ratio = EXEC(builder, div, real_size, real_count), *unit = number(builder, length, 1);
  Value *by_first =
      EXEC(builder, div, EXEC(builder, add, length, number(builder, length, 2)), ratio);
  Value *by_last =
      EXEC(builder, div, EXEC(builder, sub, EXEC(builder, add, real_size, unit), length), ratio);
  by_last = EXEC(builder, sub, by_last, EXEC(builder, sub, real_count, unit));
  Value *start = EXEC(builder, min, EXEC(builder, sub, by_first, unit), by_last);
  start = EXEC(builder, mul, start, drawn(builder, one, source, "uniform", DT_F64));
  Value *steps = as_type_of(builder, EXEC(builder, range, one, count, one), start);
  Value *inner = as_i64(
      builder, EXEC(builder, ceil, EXEC(builder, mul, ratio, EXEC(builder, add, steps, start))));
  inner = EXEC(builder, sub, inner, one);
  return exec_join(builder, VALUES(exec_int(builder, 0), inner, size));
}

// Windows of two lengths, in a random order.
static Value *shuffled_boundaries(Builder *builder, Value *size, Value *count, Values source) {
  Value *order = drawn(builder, count, source, "permutation", DT_I64);
  Value *extra = as_i64(builder, EXEC(builder, less, order, EXEC(builder, rem, size, count)));
  return splits_of(builder, EXEC(builder, add, extra, EXEC(builder, div, size, count)));
}

// Those of the rows and of the columns. A deterministic op draws the same on each call.
static Values draw_boundaries(Builder *builder, const Op *op) {
  Values boundaries = {0};
  Value *zero = exec_int(builder, 0), *skipped = zero;
  for (int axis = 1; axis <= 2; axis++) {
    Value *size = exec_dim(builder, op_operand(op, 0), axis),
          *real_size = exec_cast(builder, size, DT_F32);
    Value *ratio =
        number(builder, real_size, op_attr(op, "pooling_ratio")->items.items[axis]->real);
    Value *count = as_i64(builder, EXEC(builder, div, real_size, ratio));
    exec_assert(builder, EXEC(builder, less, zero, count),
                "the image is smaller than the pooling ratio");
    bool is_spaced = op_bool(op, "pseudo_random");
    Value *blocks = is_spaced ? exec_int(builder, 1) : blocks_for_words(builder, count, 0);
    Value *counter = exec_join(builder, VALUES(skipped, exec_int(builder, op_int(op, "seed2"))));
    Values fixed = VALUES(exec_ints(builder, INTS(op_int(op, "seed"))), counter);
    Values source = op_bool(op, "deterministic") ? fixed : random_blocks(builder, op, blocks);
    vec_push(op->context->arena, &boundaries,
             (is_spaced ? spaced_boundaries : shuffled_boundaries)(builder, size, count, source));
    skipped = blocks;
  }
  return boundaries;
}

// All the windows are padded to the longest, by repeating their last row and column.
typedef struct {
  Value *rows, *columns; // The boundaries.
  Value *pixels;         // [windows down, windows across, taps]: offsets in an image.
  Value *is_own;         // Likewise: the tap is no padding.
} Windows;

static const Windows *windows_between(Builder *builder, const Op *op, Value *shape,
                                      Values boundaries) {
  Value *places[2], *is_own[2], *one = exec_int(builder, 1);
  for (int axis = 0; axis < 2; axis++) {
    Value *all = boundaries.items[axis], *size = exec_item(builder, shape, axis + 1);
    assert_below(builder, all, EXEC(builder, add, size, one), "a boundary is out of range");
    Value *starts = exec_items(builder, all, 0, -1),
          *lasts = exec_items(builder, all, 1, INT64_MAX);
    if (!op_bool(op, "overlapping")) lasts = EXEC(builder, sub, lasts, one);
    lasts = EXEC(builder, min, lasts, EXEC(builder, sub, size, one));
    Value *taps = exec_iota(builder, segment_count(builder, EXEC(builder, sub, lasts, starts)));
    Value *own = EXEC(builder, add, exec_column(builder, starts), taps);
    // [down, 1, rows, 1] and [across, 1, columns].
    own = EXEC(builder, expand_dims, own, one);
    lasts = exec_column(builder, exec_column(builder, lasts));
    if (!axis) own = exec_column(builder, own), lasts = exec_column(builder, lasts);
    is_own[axis] = EXEC(builder, less_equal, own, lasts);
    places[axis] = EXEC(builder, min, own, lasts);
  }
  Windows *windows = NEW(op->context->arena, Windows);
  Value *pixels =
      EXEC(builder, add, EXEC(builder, mul, places[0], exec_item(builder, shape, 2)), places[1]);
  Value *flat = exec_items(builder, EXEC(builder, shape, pixels), 0, 2);
  flat = exec_join(builder, VALUES(flat, exec_int(builder, -1)));
  *windows = (Windows){boundaries.items[0], boundaries.items[1],
                       EXEC(builder, reshape, pixels, flat), NULL};
  windows->is_own = EXEC(builder, reshape, EXEC(builder, and, is_own[0], is_own[1]), flat);
  return windows;
}

// [batch, down, across, taps, channels]
static Value *window_taps(Builder *builder, Value *x, const Windows *windows) {
  Value *batch = exec_dim(builder, x, 0), *height = exec_dim(builder, x, 1);
  Value *pixels = EXEC(builder, mul, height, exec_dim(builder, x, 2));
  x = EXEC(builder, reshape, x, exec_join(builder, VALUES(batch, pixels, exec_dim(builder, x, 3))));
  return EXEC(builder, gather, x, windows->pixels, exec_int(builder, 1));
}

static Value *window_sizes(Builder *builder, const Windows *windows, const Value *like) {
  return exec_reduce_keeping(builder, as_type_of(builder, windows->is_own, like), INTS(2), "add");
}

// Glimpses.

// [batch, size] positions along axis 0 or 1 of the images.
static Value *glimpse_places(Builder *builder, const Op *op, int axis) {
  Value *start = column(builder, op_named(op, "offsets"), axis),
        *half = number(builder, start, 0.5);
  Value *count = exec_item(builder, op_named(op, "size"), axis);
  Value *whole = as_type_of(builder, exec_dim(builder, op_operand(op, 0), axis + 1), start);
  bool is_first = op->id == OP_TF_ExtractGlimpse, is_normalized = op_bool(op, "normalized"),
       is_centred = op_bool(op, "centered");
  if (is_normalized) start = EXEC(builder, mul, start, whole);
  if (is_centred && (is_first || is_normalized)) start = EXEC(builder, mul, start, half);
  if (is_centred) start = EXEC(builder, add, start, EXEC(builder, mul, whole, half));
  if (is_first || (is_centred && is_normalized))
    start = EXEC(builder, sub, start, EXEC(builder, mul, as_type_of(builder, count, start), half));
  return EXEC(builder, add, exec_column(builder, as_i64(builder, start)),
              exec_iota(builder, count));
}

static Value *is_below(Builder *builder, Value *x, Value *limit) {
  Value *is_natural = EXEC(builder, less_equal, exec_int(builder, 0), x);
  return EXEC(builder, and, is_natural, EXEC(builder, less, x, limit));
}

// What lies outside the image: zeros, or noise within the image's or each channel's own range.
static Value *glimpse_noise(Builder *builder, const Op *op, Value *x, Value *shape) {
  Str kind = op_bool(op, "uniform_noise") ? str("uniform") : op_string(op, "noise");
  if (str_is(kind, "zero")) return number(builder, x, 0);
  bool is_uniform = str_is(kind, "uniform");
  Ints axes = is_uniform ? INTS(1, 2, 3) : INTS(1, 2);
  Value *low = exec_reduce_keeping(builder, x, axes, "min"),
        *high = exec_reduce_keeping(builder, x, axes, "max");
  Value *noise = drawn(builder, shape, random_stream(builder, op, shape),
                       is_uniform ? "uniform" : "normal", DT_F32);
  if (is_uniform)
    return EXEC(builder, add, low, EXEC(builder, mul, noise, EXEC(builder, sub, high, low)));
  Value *mean = exec_reduce_keeping(builder, x, axes, "mean"),
        *centred = EXEC(builder, sub, x, mean);
  Value *variance =
      exec_reduce_keeping(builder, EXEC(builder, mul, centred, centred), axes, "mean");
  noise = EXEC(builder, add, mean, EXEC(builder, mul, noise, EXEC(builder, sqrt, variance)));
  return EXEC(builder, max, EXEC(builder, min, noise, high), low);
}

#include "convert/tf_to_exec/regions.rules.inc"
