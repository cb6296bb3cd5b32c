// stablehlo.reduce_window, as tfl's pools and cumulative sum.
#include "convert/stablehlo_to_tfl/legalize_hlo.h"

// The combiner of a reduce_window that starts from its identity, else 0.
static OpId plain_combiner(const Op *op) {
  OpId combiner = op_is(op, OP_STABLEHLO_reduce_window) ? hlo_combiner(op, 0) : 0;
  return combiner && hlo_is_identity(op_operand(op, 1), combiner) ? combiner : 0;
}

// Whether the windows lie over the height and width of NHWC images of floats.
static bool is_over_images(const Op *op, HloWindow window) {
  if (window.sizes.count != 4 || !dtype_is_float(type_dtype(operand_type(op, 0))) ||
      !ints_are_all(window.dilations, 1) || !ints_are_all(window.base_dilations, 1))
    return false;
  for (int i = 0; i < 4; i++) {
    int64_t low = window.low.items[i], high = window.high.items[i];
    bool is_crossed = window.sizes.items[i] > 1 || window.strides.items[i] > 1 || low || high;
    if (low < 0 || high < 0 || (is_crossed && i % 3 == 0)) return false;
  }
  return true;
}

// Pads beforehand unless `padding` is given.
static Value *build_pool(Builder *builder, OpId id, const Op *op, HloWindow window,
                         const char *padding) {
  Context *context = op->context;
  Value *x = op_operand(op, 0);
  if (!padding) x = pad_edges(builder, x, op_operand(op, 1), window.low, window.high);
  return build(builder, id, VALUES(x), result_type(op, 0),
               ATTRS({"filter_height", attr_i32(context, window.sizes.items[1])},
                     {"filter_width", attr_i32(context, window.sizes.items[2])},
                     {"stride_h", attr_i32(context, window.strides.items[1])},
                     {"stride_w", attr_i32(context, window.strides.items[2])},
                     {"padding", attr_string(context, padding ? padding : "VALID")},
                     {ACTIVATION, attr_string(context, "NONE")}));
}

// Padding counts as zeros in it.
static Value *mean_over_whole_windows(Builder *builder, const Op *op, HloWindow window) {
  return build_pool(builder, OP_TFL_average_pool_2d, op, window,
                    window_is_unpadded(window) ? "VALID" : NULL);
}

// The counts may be of one image with one channel, and then be spread over the others.
static Value *before_spreading(Arena *scratch, Value *counts) {
  Op *broadcast = defined_by(counts, OP_STABLEHLO_broadcast_in_dim);
  if (!broadcast) return counts;
  Ints axes = op_ints(scratch, broadcast, "broadcast_dimensions"),
       dims = operand_type(broadcast, 0)->dims;
  Value *source = op_operand(broadcast, 0);
  if (defined_by(source, OP_STABLEHLO_reshape)) source = op_operand(source->op, 0);
  Ints spread = ints_filled(scratch, counts->type->rank, 1);
  for (int i = 0; i < axes.count && i < dims.count; i++)
    spread.items[axes.items[i]] = dims.items[i];
  return type_is_static(source->type) && ints_equal(spread, source->type->dims) ? source : counts;
}

static bool counts_windows_of(Arena *scratch, const Op *counts, const Op *sums) {
  if (plain_combiner(counts) != OP_STABLEHLO_add || !hlo_is_all(op_operand(counts, 0), 1))
    return false;
  Type ones = operand_type(counts, 0), images = operand_type(sums, 0);
  if (ones != images && (!type_is_static(ones) || ones->rank != 4 ||
                         !ints_equal(SUBLIST(ones->dims, 1, 2), SUBLIST(images->dims, 1, 2))))
    return false;
  HloWindow a = hlo_window(scratch, counts), b = hlo_window(scratch, sums);
  return is_over_images(counts, a) && ints_equal(a.sizes, b.sizes) &&
         ints_equal(a.strides, b.strides) && ints_equal(a.low, b.low) && ints_equal(a.high, b.high);
}

// Sums of windows, divided by their size or by how much of each is no padding.
PATTERN(average_pool) {
  Value *sums = op_operand(op, 0), *divisor = op_operand(op, 1), *mean;
  Op *transpose = defined_by(sums, OP_STABLEHLO_transpose);
  Ints order = transpose ? op_ints(scratch, transpose, "permutation") : NO_INTS;
  if (transpose) sums = op_operand(transpose, 0);
  if (plain_combiner(sums->op) != OP_STABLEHLO_add) return false;
  HloWindow window = hlo_window(scratch, sums->op);
  if (!is_over_images(sums->op, window)) return false;
  if (hlo_is_all(divisor, (double)dims_product(window.sizes))) {
    mean = mean_over_whole_windows(builder, sums->op, window);
  } else {
    if (transpose && !(defined_by(divisor, OP_STABLEHLO_transpose) &&
                       ints_equal(op_ints(scratch, divisor->op, "permutation"), order)))
      return false;
    const char *padding = padding_name(window, operand_type(sums->op, 0)->dims);
    Op *counts =
        transpose ? op_operand(divisor->op, 0)->op : before_spreading(scratch, divisor)->op;
    if (!padding || !counts_windows_of(scratch, counts, sums->op)) return false;
    mean = build_pool(builder, OP_TFL_average_pool_2d, sums->op, window, padding);
  }
  return op_replace_with(op, transpose_by(builder, mean, order));
}

PATTERN(pool) {
  OpId combiner = plain_combiner(op);
  HloWindow window = hlo_window(scratch, op);
  if (!is_over_images(op, window)) return false;
  if (combiner == OP_STABLEHLO_maximum) {
    const char *padding = padding_name(window, operand_type(op, 0)->dims);
    return op_replace_with(op, build_pool(builder, OP_TFL_max_pool_2d, op, window, padding));
  }
  if (combiner != OP_STABLEHLO_add) return false;
  Value *mean = mean_over_whole_windows(builder, op, window);
  Value *size = number_like(builder, mean, (double)dims_product(window.sizes));
  return op_replace_with(op, tfl_binary(builder, OP_TFL_mul, mean, size));
}

PATTERN(cumulative_sum) {
  int axis;
  bool is_reversed;
  if (plain_combiner(op) != OP_STABLEHLO_add || !hlo_is_scan(scratch, op, &axis, &is_reversed))
    return false;
  return op_replace_with(op, build(builder, OP_TFL_cumsum,
                                   VALUES(op_operand(op, 0), tfl_i32(builder, axis)),
                                   result_type(op, 0),
                                   ATTRS({"exclusive", attr_bool(op->context, false)},
                                         {"reverse", attr_bool(op->context, is_reversed)})));
}

#include "convert/stablehlo_to_tfl/pools.rules.inc"
