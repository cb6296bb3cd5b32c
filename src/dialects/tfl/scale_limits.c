// An integer kernel multiplies its sums by a real M, a ratio of scales, as a 31-bit fraction and a
// shift. Most limits here keep that shift in range, or the shifted value within 32 bits.
#include "dialects/tfl/scale_limits.h"

#include <math.h>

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

static double larger_operand_scale(const Op *op) {
  return fmax(operand_scale(op, 0), operand_scale(op, 1));
}

// The operands are shifted left by 20 or 15 bits, and the sum's multiplier must then be below 1.
bool tfl_sum_scales_fit(const Op *op) {
  return !is_all_quantized(op) ||
         larger_operand_scale(op) / result_scale(op) < (tfl_takes_bits(op, 16) ? 0x1p14 : 0x1p19);
}

bool tfl_product_scales_fit(const Op *op) {
  return !is_all_quantized(op) || operand_scale(op, 0) * operand_scale(op, 1) / result_scale(op) <
                                      (tfl_takes_bits(op, 16) ? 1 : 0x1p15);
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

static Type layer_input(const Op *op) {
  return operand_type(op, op->id == OP_TFL_transpose_conv ? 2 : 0);
}

static bool is_integer_layer(const Op *op) {
  return is_uniform_quantized(layer_input(op)) && is_uniform_quantized(operand_type(op, 1)) &&
         is_uniform_quantized(result_type(op, 0));
}

// XNNPACK fails to prepare a multiplier of 256 or more. The 64-bit sums of the kernels for 16 bits
// take one below 128, and lose one below 2^-31.
bool tfl_layer_scales_fit(const Op *op) {
  if (!is_integer_layer(op)) return true;
  Type input = layer_input(op), weights = operand_type(op, 1);
  bool is_wide = quantization_of(input).bits == 16;
  for (int i = 0; i < quantization_of(weights).count; i++) {
    double multiplier = scale_at(input, 0) * scale_at(weights, i) / result_scale(op);
    if (multiplier >= (is_wide ? 127 : 255)) return false;
    if (quantization_of(weights).bits == 16 &&
        (multiplier < 0x1p-31 ||
         multiplier * (double)type_dim(input, op_bool(op, "adj_x") ? -2 : -1) >= 2))
      return false;
  }
  return true;
}

bool tfl_bias_scale_fits(const Op *op) {
  Type weights = operand_type(op, 1), bias = op_named(op, "bias")->type;
  if (!is_integer_layer(op) || !is_uniform_quantized(bias) || quantization_of(weights).count > 1)
    return true;
  double product = scale_at(layer_input(op), 0) * scale_at(weights, 0);
  return fabs(scale_at(bias, 0) - product) <= 0.02 * result_scale(op);
}
