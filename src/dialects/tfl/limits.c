#include "dialects/tfl/limits.h"

#include <math.h>

#include "dialects/tfl/constraints.h"

bool tfl_can_requantize(const Op *op) {
  Type from = operand_type(op, 0), to = result_type(op, 0);
  if (!is_quantized(from)) return true;
  return !tfl_has_storage_bits(to, 4) &&
         !(tfl_has_storage_bits(from, 16) && is_quantized_as(to, false, 8));
}

static bool is_symmetric(Type type) {
  Quantization form = quantization_of(type);
  for (int i = 0; i < form.count; i++)
    if (form.zero_points[i]) return false;
  return form.is_signed;
}

static bool have_same_storage(Type a, Type b) {
  return is_quantized(a) == is_quantized(b) &&
         type_element(quantized_storage_type(a)) == type_element(quantized_storage_type(b));
}

// LiteRT misreads rows that start inside a byte.
static bool has_whole_rows(Type weights) {
  int64_t row = dims_product(SUBLIST(weights->dims, 1, weights->rank - 1));
  return weights->rank >= 2 && row * quantization_of(weights).bits % 8 == 0;
}

// Of 4 bits or 2. Blocks must suit both LiteRT's own kernel and XNNPACK's.
static bool narrow_weights_fit(const Op *op, Type weights) {
  Quantization form = quantization_of(weights);
  if (!is_symmetric(weights) || !has_whole_rows(weights)) return false;
  if (op->id == OP_TFL_conv_2d)
    return form.bits == 4 && form.count && type_dim(operand_type(op, 0), 3) == type_dim(weights, 3);
  return op->id == OP_TFL_fully_connected &&
         (!form.block_scales ||
          (form.bits == 4 && form.block_size % 32 == 0 && type_dim(weights, 0) >= 4));
}

// A float input, and integer weights.
static bool hybrid_types_fit(const Op *op, Type weights) {
  if (quantization_of(weights).bits < 8) return narrow_weights_fit(op, weights);
  if (!is_quantized_as(weights, true, 8) || !is_symmetric(weights) ||
      is_blockwise_quantized(weights))
    return false;
  // It takes the sums of the first matrix's rows for those of all.
  if (op->id == OP_TFL_batch_matmul)
    return !is_quantized_per_axis(weights) &&
           type_element_count(weights) ==
               dim_multiply(type_dim(weights, -1), type_dim(weights, -2));
  bool may_have_groups =
      op->id == OP_TFL_depthwise_conv_2d ||
      (op->id == OP_TFL_conv_2d && type_dim(operand_type(op, 0), 3) != type_dim(weights, 3));
  return is_quantized_per_axis(weights) || !may_have_groups;
}

bool tfl_layer_types_fit(const Op *op) {
  Type input = tfl_layer_input(op), weights = operand_type(op, 1), result = result_type(op, 0);
  if (type_dtype(input) == DT_I8)
    return type_dtype(weights) == DT_I8 && type_dtype(result) == DT_I32;
  if (!have_same_storage(input, result) || is_quantized_per_axis(input) ||
      is_quantized_per_axis(result))
    return false;
  if (!is_quantized(input))
    return is_quantized(weights) ? hybrid_types_fit(op, weights)
                                 : type_dtype(weights) == type_dtype(input);
  if (!is_quantized(weights) || is_blockwise_quantized(weights)) return false;
  if (tfl_has_storage_bits(input, 16) && !(is_symmetric(input) && is_symmetric(result)))
    return false;
  if (op->id == OP_TFL_batch_matmul || !quantization_of(input).is_signed)
    return have_same_storage(input, weights) && !is_quantized_per_axis(weights) &&
           (!tfl_has_storage_bits(weights, 16) || is_symmetric(weights));
  if (tfl_has_storage_bits(weights, 4)) return narrow_weights_fit(op, weights);
  return tfl_has_storage_bits(weights, 8) && is_symmetric(weights);
}

bool tfl_lookup_types_fit(const Op *op) {
  Type table = operand_type(op, 1), result = result_type(op, 0);
  if (type_element(table) == type_element(result)) return !is_quantized_per_axis(table);
  if (type_dtype(result) != DT_F32 || !is_quantized(table) || !is_symmetric(table)) return false;
  return quantization_of(table).bits < 8 ? has_whole_rows(table) : !is_blockwise_quantized(table);
}

bool tfl_activation_is_clamp(const Op *op) {
  Str name = op_string(op, ACTIVATION);
  DType dtype = type_dtype(result_type(op, 0));
  if (dtype == DT_U32 || dtype == DT_C64) return tfl_is_unfused(op);
  return !str_is(name, "TANH") && !str_is(name, "SIGN_BIT");
}

bool tfl_ellipsis_has_axes(const Op *op) {
  int64_t ellipsis = op_int(op, "ellipsis_mask"), entries = type_dim(operand_type(op, 1), 0);
  int rank = operand_type(op, 0)->rank;
  return !ellipsis || entries == DYNAMIC || rank == UNRANKED ||
         rank + __builtin_popcountll(op_int(op, "new_axis_mask") & ~ellipsis) >= entries;
}

// The runtime check has seen that constant axes count up. They must not wrap around as well.
bool tfl_reverses_adjacent_axes(const Op *op) {
  int64_t count = type_element_count(operand_type(op, 1));
  Attr axes = value_dense(op_operand(op, 1));
  if (!axes || count <= 1) return count == 1;
  return (dense_int(axes, 0) < 0) == (dense_int(axes, count - 1) < 0);
}

bool tfl_segments_are_dense(const Op *op) {
  Attr ids = value_dense(op_operand(op, 1));
  if (!ids) return false;
  int64_t count = ids->is_splat ? 1 : dense_count(ids);
  for (int64_t i = 0; i < count; i++)
    if (dense_int(ids, i) > (i ? dense_int(ids, i - 1) + 1 : 0)) return false;
  return true;
}

static bool is_whole_constant(const Value *value) {
  Attr number = value_dense(value);
  return number && dense_count(number) == 1 &&
         dense_float(number, 0) == floor(dense_float(number, 0));
}

bool tfl_range_is_whole(const Op *op) {
  return type_dtype(result_type(op, 0)) != DT_F32 ||
         (is_whole_constant(op_operand(op, 0)) && is_whole_constant(op_operand(op, 2)));
}

bool tfl_last_length_is_above_one(const Op *op) {
  Attr lengths = value_dense(op_operand(op, 1));
  return !lengths || dense_count(lengths) != 2 || dense_int(lengths, 1) > 1;
}

bool tfl_fits_xnnpack(const Op *op, int operand) {
  Type type = operand_type(op, operand);
  return type->rank <= XNNPACK_MAX_RANK ||
         (type_dtype(type) != DT_F32 && !tfl_has_storage_bits(type, 8));
}
