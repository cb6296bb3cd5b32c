// An integer kernel multiplies its sums by a real M, a ratio of scales, as a 31-bit fraction and a
// shift. Most limits here keep that shift in range, or the shifted value within 32 bits.
#include "dialects/tfl/scale_limits.h"

#include <stdlib.h>

#include "dialects/tfl/limits.h"

// A file stores its scales in single precision.
static double scale_at(Type type, int channel) {
  Quantization form = quantization_of(type);
  return (float)form.scales[channel % form.count];
}

static double operand_scale(const Op *op, int index) {
  return scale_at(operand_type(op, index), 0);
}
static double result_scale(const Op *op) { return scale_at(result_type(op, 0), 0); }

static bool is_all_quantized(const Op *op) {
  FOR_EACH(operand, op->operands)
    if (!is_uniform_quantized(operand->type)) return false;
  return is_uniform_quantized(result_type(op, 0));
}

bool tfl_takes_bits(const Op *op, int bits) {
  return is_uniform_quantized(operand_type(op, 0)) &&
         quantization_of(operand_type(op, 0)).bits == bits;
}

static bool holds_for_activations(const Op *op, bool (*holds)(Type first, Type other)) {
  Type first = NULL;
  for (int i = 0; i < op->operands.count + op->results.count; i++) {
    Type type =
        i < op->operands.count ? operand_type(op, i) : result_type(op, i - op->operands.count);
    if (!is_uniform_quantized(type)) continue;
    if (!first) first = type;
    if (!holds(first, type)) return false;
  }
  return true;
}

static bool is_stored_alike(Type first, Type other) {
  Quantization form = quantization_of(other);
  return is_quantized_as(first, form.is_signed, form.bits) && form.count == 1 &&
         isnormal((float)form.scales[0]) && (form.bits != 16 || !form.zero_points[0]);
}

bool tfl_activations_are_uniform(const Op *op) {
  return holds_for_activations(op, is_stored_alike);
}

static bool is_scaled_alike(Type first, Type other) {
  return scale_at(first, 0) == scale_at(other, 0) &&
         quantization_of(first).zero_points[0] == quantization_of(other).zero_points[0];
}

bool tfl_keeps_scale(const Op *op) { return holds_for_activations(op, is_scaled_alike); }

bool tfl_result_spans(const Op *op, double low, double high) {
  if (!is_uniform_quantized(result_type(op, 0))) return true;
  Quantization form = quantization_of(result_type(op, 0));
  // The kernels for 16 bits know no zero point.
  if (form.bits == 16) low = -high;
  double step = ldexp(high - low, -form.bits);
  int64_t lowest = quantization_storage(form.is_signed, form.bits).min;
  int64_t zero_point = min_int(lowest - llround(low / step), lowest + (1 << form.bits) - 1);
  return result_scale(op) == step && form.zero_points[0] == zero_point;
}

// The largest magnitude that a type can hold.
static double reach_of(Type type) {
  Quantization form = quantization_of(type);
  double zero = (double)form.zero_points[0];
  return fmax((double)form.max - zero, zero - (double)form.min) * scale_at(type, 0);
}

static double operand_reach(const Op *op, int index) { return reach_of(operand_type(op, index)); }

// Whether a real number, in steps of the result, fits that many bits with room for a zero point.
static bool fits_bits(const Op *op, double real, int bits) {
  return real / result_scale(op) < ldexp(0.98, bits - 1);
}

// The vector kernels for 8 bits narrow their result to 16 bits before they clamp it.
static bool fits_unclamped(const Op *op, double real) {
  return fits_bits(op, real, tfl_takes_bits(op, 8) ? 16 : 30);
}

static double larger_operand_scale(const Op *op) {
  return fmax(operand_scale(op, 0), operand_scale(op, 1));
}

// The operands are shifted left by 20 or 15 bits, and the sum's multiplier must then be below 1.
bool tfl_sum_multiplier_fits(const Op *op) {
  return !is_all_quantized(op) ||
         larger_operand_scale(op) / result_scale(op) < (tfl_takes_bits(op, 16) ? 0x1p14 : 0x1p19);
}

bool tfl_sum_fits(const Op *op) {
  return !is_all_quantized(op) || fits_unclamped(op, operand_reach(op, 0) + operand_reach(op, 1));
}

bool tfl_product_fits(const Op *op) {
  return !is_all_quantized(op) || fits_unclamped(op, operand_reach(op, 0) * operand_reach(op, 1));
}

static bool is_rescaling(const Op *op) {
  return is_uniform_quantized(operand_type(op, 0)) && is_uniform_quantized(result_type(op, 0));
}

bool tfl_rescaled_fits(const Op *op) {
  if (!is_rescaling(op)) return true;
  double gain = op->id == OP_TFL_leaky_relu                      ? fabs(op_attr(op, "alpha")->real)
                : op->id == OP_TFL_prelu && is_all_quantized(op) ? operand_reach(op, 1)
                                                                 : 1;
  return fits_bits(op, operand_reach(op, 0) * fmax(gain, 1), 31);
}

bool tfl_reduction_fits(const Op *op) {
  if (!is_rescaling(op)) return true;
  Type input = operand_type(op, 0);
  int64_t count = dim_divide(type_element_count(input), type_element_count(result_type(op, 0)));
  double terms = (double)max_int(count, 1), reach = reach_of(input);
  return type_element_count(input) && terms * reach / operand_scale(op, 0) < 0x1p31 &&
         fits_bits(op, op->id == OP_TFL_sum ? terms * reach : reach, 31);
}

bool tfl_clamp_fits(const Op *op) {
  Str name = op_string(op, ACTIVATION);
  bool has_bound = !name.size || str_is(name, "RELU6") || str_is(name, "RELU_N1_TO_1");
  return !has_bound || !is_uniform_quantized(result_type(op, 0)) || fits_bits(op, 6, 31);
}

// The table for 16 bits has 512 straight pieces, which must be narrow.
bool tfl_exp_table_fits(const Op *op) {
  if (!is_rescaling(op)) return true;
  Quantization input = quantization_of(operand_type(op, 0));
  double highest = ((double)input.max - (double)input.zero_points[0]) * operand_scale(op, 0);
  return input.bits == 16 ? highest <= 20 : fits_bits(op, exp(highest), 31);
}

bool tfl_hard_swish_scales_fit(const Op *op) {
  return !is_rescaling(op) || operand_scale(op, 0) / result_scale(op) < 64;
}

// Positions are kept in 1024ths of a pixel, and the error of a step adds up along the axis.
bool tfl_resize_steps_fit(const Op *op) {
  int64_t ends = op_bool(op, "align_corners");
  for (int axis = 1; is_rescaling(op) && axis <= 2; axis++) {
    int64_t from = type_dim(operand_type(op, 0), axis), to = type_dim(result_type(op, 0), axis);
    bool is_known = from != DYNAMIC && to != DYNAMIC;
    if (!is_known && tfl_takes_bits(op, 16)) return false;
    if (!is_known || to <= 1) continue;
    double step = (double)(from - ends) / (double)(to - ends);
    double drift = fabs(round(step * 1024) / 1024 - step) * (double)to;
    if (drift > (tfl_takes_bits(op, 16) ? 0x1p-8 : 0x1p-4)) return false;
  }
  return true;
}

bool tfl_square_scales_fit(const Op *op) {
  return !is_all_quantized(op) || pow(larger_operand_scale(op), 2) / result_scale(op) < 0x1p12;
}

bool tfl_operand_scales_within(const Op *op, double low, double high) {
  FOR_EACH(operand, op->operands) {
    if (!is_uniform_quantized(operand->type)) continue;
    if (scale_at(operand->type, 0) < low || scale_at(operand->type, 0) >= high) return false;
  }
  return true;
}

// A negative element is an error, so the type must have none.
bool tfl_rsqrt_scales_fit(const Op *op) {
  if (!is_all_quantized(op)) return true;
  Quantization input = quantization_of(operand_type(op, 0));
  double multiplier = 1 / (sqrt(operand_scale(op, 0)) * result_scale(op));
  return input.zero_points[0] == input.min && multiplier >= 0x1p-12 && multiplier <= 0x1p24;
}

// In 16 bits exp comes from a table that ends at exp(-10), so a long row loses mass to its tail.
bool tfl_softmax_scales_fit(const Op *op) {
  enum { LONGEST_ROW = 512 };
  if (!is_all_quantized(op)) return true;
  double step = operand_scale(op, 0) * op_attr(op, "beta")->real;
  if (!tfl_takes_bits(op, 16)) return step > 0x1p-26;
  return step <= 5 && type_dim(operand_type(op, 0), -1) <= LONGEST_ROW;
}

static bool is_integer_layer(const Op *op) {
  return is_uniform_quantized(tfl_layer_input(op)) && is_uniform_quantized(operand_type(op, 1)) &&
         is_uniform_quantized(result_type(op, 0));
}

// The number of products in each sum, or 1 if that is unknown.
static double layer_depth(const Op *op) {
  Type weights = operand_type(op, 1);
  int64_t outputs = type_dim(weights, op->id == OP_TFL_depthwise_conv_2d ? 3 : 0);
  int64_t depth = op->id == OP_TFL_batch_matmul ? type_dim(weights, op_bool(op, "adj_y") ? -1 : -2)
                                                : dim_divide(type_element_count(weights), outputs);
  return (double)max_int(depth, 1);
}

// XNNPACK fails to prepare a multiplier of 256 or more. The kernels for 16 bits take one below 128,
// and lose one below 2^-31.
bool tfl_layer_scales_fit(const Op *op) {
  if (!is_integer_layer(op)) return true;
  Type input = tfl_layer_input(op), weights = operand_type(op, 1);
  Quantization form = quantization_of(weights);
  double largest_sum = layer_depth(op) * reach_of(input) * reach_of(weights) / scale_at(weights, 0);
  for (int i = 0; i < form.count; i++) {
    double multiplier = scale_at(input, 0) * scale_at(weights, i) / result_scale(op);
    if (multiplier >= 127 || (form.bits == 16 && multiplier < 0x1p-31) ||
        !fits_bits(op, largest_sum * scale_at(weights, i), 32))
      return false;
  }
  return true;
}

bool tfl_bias_scale_fits(const Op *op) {
  Type weights = operand_type(op, 1), bias = op_named(op, "bias")->type;
  if (!is_integer_layer(op) || !is_uniform_quantized(bias) || quantization_of(weights).count > 1)
    return true;
  double product = scale_at(tfl_layer_input(op), 0) * scale_at(weights, 0);
  return fabs(scale_at(bias, 0) - product) <= 0.02 * result_scale(op);
}

// A quarter of the sum's range is left to the products.
bool tfl_bias_leaves_room(const Op *op) {
  const Value *bias = op_named(op, "bias");
  Attr stored = is_quantized_as(bias->type, true, 32) ? stored_constant(bias) : NULL;
  for (int64_t i = 0; stored && i < (stored->is_splat ? 1 : dense_count(stored)); i++)
    if (llabs(dense_int(stored, i)) > INT32_MAX / 4 * 3) return false;
  return true;
}
