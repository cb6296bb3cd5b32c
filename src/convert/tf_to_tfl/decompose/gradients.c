// The gradients of convolutions and poolings, for training steps.
//
// A table lists the pixel under each tap of each window. Gathering by it gives the windows, as
// [batch, windows, taps, channels], and summing by it sends their gradients back to the pixels.
#include <math.h>

#include "convert/tf_to_tfl/decompose/windows.h"
#include "convert/tf_to_tfl/patterns.h"

typedef struct {
  Builder *builder;
  Type image;
  int64_t pixels, channels, windows, taps;
  Ints table; // A tap on the padding has the pixel after the last.
} Taps;

static bool list_taps(Builder *builder, Arena *arena, const Op *op, Type image, Ints size,
                      Taps *taps) {
  WindowAxis axes[2];
  if (type_dtype(image) != DT_F32 || !resolve_image_windows(arena, op, image, size, axes))
    return false;
  *taps = (Taps){builder,
                 image,
                 axes[0].input * axes[1].input,
                 type_dim(image, 3),
                 axes[0].output * axes[1].output,
                 .taps = axes[0].size * axes[1].size};
  int64_t count = dim_multiply(taps->windows, taps->taps);
  if (count < 1 || count > MAX_LISTED_ELEMENTS || taps->pixels >= INT32_MAX) return false;
  for (int64_t window = 0; window < taps->windows; window++) {
    for (int64_t tap = 0; tap < taps->taps; tap++) {
      int64_t y = window / axes[1].output * axes[0].stride + tap / axes[1].size * axes[0].dilation -
                  axes[0].pad_before;
      int64_t x = window % axes[1].output * axes[1].stride + tap % axes[1].size * axes[1].dilation -
                  axes[1].pad_before;
      bool is_inside = y >= 0 && y < axes[0].input && x >= 0 && x < axes[1].input;
      vec_push(arena, &taps->table, is_inside ? y * axes[1].input + x : taps->pixels);
    }
  }
  return true;
}

static Value *reshaped(const Taps *taps, Value *value, Ints dims) {
  return tf_reshape(taps->builder, value, DT_I32, dims);
}

static Value *gather_taps(const Taps *taps, Value *image, double padding) {
  Builder *builder = taps->builder;
  Value *pixels = reshaped(taps, image, INTS(DYNAMIC, taps->pixels, taps->channels));
  Value *one_more = reshaped(taps, tfl_i32_vector(builder, INTS(0, 0, 0, 1, 0, 0)), INTS(3, 2));
  pixels = apply(builder, OP_TF_PadV2, VALUES(pixels, one_more, scalar(builder, image, padding)));
  Value *table = tfl_i32_vector(builder, taps->table);
  Value *gathered = apply(builder, OP_TF_GatherV2, VALUES(pixels, table, tfl_i32(builder, 1)));
  return reshaped(taps, gathered, INTS(DYNAMIC, taps->windows, taps->taps, taps->channels));
}

static bool replace_with_sums(const Taps *taps, Op *op, Value *gradients) {
  Builder *builder = taps->builder;
  Value *by_tap = tf_transpose(
      builder, reshaped(taps, gradients, INTS(DYNAMIC, taps->table.count, taps->channels)), DT_I32,
      INTS(1, 0, 2));
  Value *table = tfl_i32_vector(builder, taps->table);
  Value *sums = apply(builder, OP_TF_UnsortedSegmentSum,
                      VALUES(by_tap, table, tfl_i32(builder, taps->pixels + 1)));
  Value *pixels =
      tf_transpose(builder, tf_slice(builder, sums, INTS(0, 0, 0), INTS(taps->pixels, -1, -1)),
                   DT_I32, INTS(1, 0, 2));
  return replace_with_new(op, reshaped(taps, pixels, taps->image->dims));
}

static Value *product(Builder *builder, Value *a, Value *b, const char *transposed) {
  return build(builder, OP_TF_MatMul, VALUES(a, b), NULL,
               ATTRS({transposed, attr_bool(builder->context, true)}));
}

static Value *sum_of_products(Builder *builder, Value *a, Value *b, int axis) {
  Value *products = tf_binary(builder, OP_TF_Mul, a, b);
  return apply(builder, OP_TF_Sum, VALUES(products, tfl_i32(builder, axis)));
}

static bool list_filter_taps(Builder *builder, Arena *arena, const Op *op, Type image, Type filter,
                             Taps *taps) {
  return filter->rank == 4 && type_is_static(filter) && type_dim(filter, 2) == type_dim(image, 3) &&
         list_taps(builder, arena, op, image, SUBLIST(filter->dims, 0, 2), taps);
}

PATTERN(filter_gradient) {
  Type filter = result_type(op, 0);
  Taps taps;
  if (!list_filter_taps(builder, scratch, op, operand_type(op, 0), filter, &taps)) return false;
  Value *x = gather_taps(&taps, op_operand(op, 0), 0), *dy = op_operand(op, 2), *gradient;
  if (op->id == OP_TF_Conv2DBackpropFilter) {
    x = reshaped(&taps, x, INTS(DYNAMIC, taps.taps * taps.channels));
    gradient =
        product(builder, x, reshaped(&taps, dy, INTS(DYNAMIC, type_dim(filter, 3))), "transpose_a");
  } else {
    x = reshaped(&taps, x, INTS(DYNAMIC, taps.taps, taps.channels, 1));
    gradient = sum_of_products(
        builder, x, reshaped(&taps, dy, INTS(DYNAMIC, 1, taps.channels, type_dim(filter, 3))), 0);
  }
  return replace_with_new(op, reshaped(&taps, gradient, filter->dims));
}

PATTERN(input_gradient) {
  Value *filter = op_operand(op, 1), *dy = op_operand(op, 2);
  Taps taps;
  if (!list_filter_taps(builder, scratch, op, result_type(op, 0), filter->type, &taps))
    return false;
  int64_t outputs = type_dim(filter->type, 3);
  if (op->id == OP_TF_Conv2DBackpropInput) {
    dy = reshaped(&taps, dy, INTS(DYNAMIC, outputs));
    return replace_with_sums(
        &taps, op,
        product(builder, dy, reshaped(&taps, filter, INTS(DYNAMIC, outputs)), "transpose_b"));
  }
  dy = reshaped(&taps, dy, INTS(DYNAMIC, 1, taps.channels, outputs));
  return replace_with_sums(
      &taps, op,
      sum_of_products(builder, dy, reshaped(&taps, filter, INTS(taps.taps, taps.channels, outputs)),
                      3));
}

static bool list_pool_taps(Builder *builder, Arena *arena, const Op *op, Taps *taps) {
  Ints size = op_ints(arena, op, "ksize");
  return size.count == 4 && size.items[0] == 1 && size.items[3] == 1 &&
         list_taps(builder, arena, op, result_type(op, 0), SUBLIST(size, 1, 2), taps);
}

// It all goes to the first tap that has the largest value.
PATTERN(max_pool_gradient) {
  Taps taps;
  if (!list_pool_taps(builder, scratch, op, &taps)) return false;
  Context *context = op->context;
  Value *x = gather_taps(&taps, op_operand(op, 0), -INFINITY), *dy = op_operand(op, 2);
  Value *winners = build(builder, OP_TF_ArgMax, VALUES(x, tfl_i32(builder, 2)), NULL,
                         ATTRS({"output_type", attr_type(type_of_dtype(context, DT_I32))}));
  Value *count = tfl_i32(builder, taps.taps), *one = scalar(builder, dy, 1);
  Value *shares = build(builder, OP_TF_OneHot, VALUES(winners, count, one, scalar(builder, dy, 0)),
                        x->type, ATTRS({"axis", attr_i64(context, 2)}));
  return replace_with_sums(
      &taps, op,
      tf_binary(builder, OP_TF_Mul, shares,
                reshaped(&taps, dy, INTS(DYNAMIC, taps.windows, 1, taps.channels))));
}

// The taps that are not on the padding share it.
PATTERN(average_pool_gradient) {
  Taps taps;
  if (!list_pool_taps(builder, scratch, op, &taps)) return false;
  double *shares = NEW_ARRAY(scratch, double, taps.table.count);
  for (int64_t start = 0; start < taps.table.count; start += taps.taps) {
    double inside = 0;
    for (int64_t tap = 0; tap < taps.taps; tap++)
      inside += taps.table.items[start + tap] < taps.pixels;
    for (int64_t tap = 0; tap < taps.taps; tap++) shares[start + tap] = 1 / inside;
  }
  Value *dy = reshaped(&taps, op_operand(op, 1), INTS(DYNAMIC, taps.windows, 1, taps.channels));
  Attr weights =
      attr_dense_floats(type_with_dims(dy->type, INTS(taps.windows, taps.taps, 1)), shares);
  return replace_with_sums(&taps, op,
                           tf_binary(builder, OP_TF_Mul, dy, arith_constant(builder, weights)));
}

#include "convert/tf_to_tfl/decompose/gradients.rules.inc"
