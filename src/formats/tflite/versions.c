// The version of a builtin grows with each type and option that it gained. A runtime refuses a
// version that it does not know, so the lowest one that serves keeps a file open to old runtimes.
#include "formats/tflite/schema.h"

// The version that brought each element type, where that is above 1.
static const struct {
  OpId id;
  uint8_t int4, int8, uint8, int16, int32, int64, uint32, float16, boolean, string;
} by_type[] = {
    {OP_TFL_abs, .int8 = 2, .uint8 = 2, .int16 = 3, .int32 = 5},
    {OP_TFL_add, .int8 = 2, .int16 = 3, .int64 = 4},
    {OP_TFL_arg_max, .int8 = 2, .boolean = 3},
    {OP_TFL_arg_min, .int8 = 2, .boolean = 3},
    {OP_TFL_average_pool_2d, .int8 = 2, .int16 = 3},
    {OP_TFL_batch_matmul, .int8 = 2, .int16 = 3},
    {OP_TFL_batch_to_space_nd, .int8 = 2, .int16 = 4},
    {OP_TFL_broadcast_to, .int8 = 3, .int16 = 3},
    {OP_TFL_concatenation, .int4 = 5, .int8 = 2, .int16 = 3, .uint32 = 4},
    {OP_TFL_conv_2d, .int8 = 3},
    {OP_TFL_depth_to_space, .int8 = 2},
    {OP_TFL_depthwise_conv_2d, .int8 = 3},
    {OP_TFL_dequantize, .int4 = 6, .int8 = 2, .int16 = 3, .float16 = 3},
    {OP_TFL_dynamic_update_slice, .int16 = 4, .float16 = 3},
    {OP_TFL_equal, .int8 = 2, .int16 = 5, .string = 3},
    {OP_TFL_exp, .int8 = 2, .int16 = 2},
    {OP_TFL_fill, .int8 = 3, .int16 = 3, .float16 = 4, .boolean = 2, .string = 2},
    {OP_TFL_floor_div, .int8 = 3, .int16 = 3},
    {OP_TFL_floor_mod, .int8 = 2, .int16 = 2},
    {OP_TFL_gather, .int4 = 7, .int8 = 2, .int16 = 4, .boolean = 3},
    {OP_TFL_gather_nd, .int16 = 3, .boolean = 5, .string = 2},
    {OP_TFL_gelu, .int8 = 2, .uint8 = 2},
    {OP_TFL_greater, .int8 = 2},
    {OP_TFL_greater_equal, .int8 = 2, .int16 = 3},
    {OP_TFL_l2_normalization, .int8 = 2},
    {OP_TFL_leaky_relu, .int16 = 2},
    {OP_TFL_less, .int8 = 2, .int16 = 3},
    {OP_TFL_less_equal, .int8 = 2},
    {OP_TFL_log, .int8 = 2, .int16 = 2},
    {OP_TFL_log_softmax, .int8 = 2},
    {OP_TFL_logistic, .int8 = 2, .int16 = 3},
    {OP_TFL_max_pool_2d, .int8 = 2, .int16 = 3},
    {OP_TFL_maximum, .int8 = 2, .int16 = 4},
    {OP_TFL_mean, .int8 = 2, .int16 = 3},
    {OP_TFL_minimum, .int8 = 2, .int16 = 4},
    {OP_TFL_mirror_pad, .int8 = 2, .int16 = 3},
    {OP_TFL_mul, .int8 = 2, .int16 = 4, .int64 = 5, .uint32 = 7},
    {OP_TFL_not_equal, .int8 = 2, .string = 3},
    {OP_TFL_pack, .int8 = 2, .int16 = 3, .uint32 = 4},
    {OP_TFL_pad, .int8 = 2, .int16 = 3, .boolean = 5},
    {OP_TFL_padv2, .int8 = 2, .int16 = 3, .boolean = 5},
    {OP_TFL_range, .int64 = 2},
    {OP_TFL_reduce_max, .int8 = 2, .int16 = 3},
    {OP_TFL_reduce_min, .int8 = 2, .int16 = 3},
    {OP_TFL_reduce_prod, .int8 = 2, .int16 = 2},
    {OP_TFL_relu, .int8 = 2, .uint8 = 2, .int16 = 3},
    {OP_TFL_relu6, .int8 = 2, .int16 = 3},
    {OP_TFL_resize_bilinear, .int8 = 2, .int16 = 4},
    {OP_TFL_resize_nearest_neighbor, .int8 = 2, .int16 = 4},
    {OP_TFL_reverse_v2, .int8 = 3, .boolean = 2},
    {OP_TFL_rsqrt, .int8 = 2, .int16 = 3},
    {OP_TFL_sign, .int32 = 2},
    {OP_TFL_slice, .int4 = 7, .int8 = 2, .int16 = 4, .uint32 = 6, .string = 3},
    {OP_TFL_softmax, .int8 = 2, .int16 = 3},
    {OP_TFL_space_to_batch_nd, .int8 = 2, .int16 = 4},
    {OP_TFL_space_to_depth, .int8 = 2},
    {OP_TFL_sparse_to_dense, .int8 = 3, .uint8 = 3, .int64 = 2},
    {OP_TFL_split, .int8 = 2, .int16 = 4, .int32 = 3},
    {OP_TFL_split_v, .int8 = 2},
    {OP_TFL_sqrt, .int8 = 2, .int16 = 2},
    {OP_TFL_squared_difference, .int8 = 2},
    {OP_TFL_squeeze, .string = 2},
    {OP_TFL_strided_slice, .int8 = 2, .uint32 = 7, .boolean = 3, .string = 5},
    {OP_TFL_sub, .int8 = 2, .int16 = 5, .int64 = 4},
    {OP_TFL_sum, .int8 = 2},
    {OP_TFL_tanh, .int8 = 2, .int16 = 3},
    {OP_TFL_tile, .int8 = 3, .string = 2},
    {OP_TFL_topk_v2, .int8 = 2, .int16 = 3},
    {OP_TFL_transpose, .int4 = 7, .int8 = 2, .int16 = 5, .boolean = 3},
    {OP_TFL_unpack, .int8 = 2, .uint8 = 2, .int16 = 4, .boolean = 3},
};

static DType stored_dtype(const Value *value) {
  return type_dtype(quantized_storage_type(value->type));
}

static DType operand_dtype(const Op *op, int index) { return stored_dtype(op_operand(op, index)); }

// The operand whose type the kernel goes by.
static const Value *main_operand(const Op *op) {
  if (op->id == OP_TFL_sparse_to_dense) return op_operand(op, 2);
  return op_operand(op, op->id == OP_TFL_split || op->id == OP_TFL_fill);
}

static int version_by_type(const Op *op) {
  for (int i = 0; i < COUNT_OF(by_type); i++) {
    if (by_type[i].id != op->id) continue;
    const int versions[DT_COUNT] = {[DT_I8] = by_type[i].int8,       [DT_I16] = by_type[i].int16,
                                    [DT_I32] = by_type[i].int32,     [DT_I64] = by_type[i].int64,
                                    [DT_U32] = by_type[i].uint32,    [DT_BOOL] = by_type[i].boolean,
                                    [DT_STRING] = by_type[i].string, [DT_I4] = by_type[i].int4,
                                    [DT_U8] = by_type[i].uint8,      [DT_F16] = by_type[i].float16};
    return versions[stored_dtype(main_operand(op))];
  }
  return 1;
}

// Float activations with integer weights.
static bool is_hybrid(const Op *op, int weights) {
  return operand_dtype(op, 0) == DT_F32 && is_quantized(operand_type(op, weights));
}

static bool broadcasts_above_rank_4(const Op *op) {
  return result_type(op, 0)->rank > 4 &&
         !ints_equal(operand_type(op, 0)->dims, operand_type(op, 1)->dims);
}

// The options of a layer of 16 bits name the type of its bias.
static bool names_bias_type(const Op *op) {
  return is_quantized(op_named(op, "bias")->type) && is_quantized_as(result_type(op, 0), true, 16);
}

// The first match counts.
static int dense_version(const Op *op) {
  DType input = operand_dtype(op, 0), weights = operand_dtype(op, 1);
  bool is_hybrid_8 = is_hybrid(op, 1) && weights == DT_I8;
  if (weights == DT_I2) return 14;
  if (input == DT_I16 && weights == DT_I4) return 13;
  if (is_hybrid_8 && is_quantized_per_axis(operand_type(op, 1))) return 12;
  if (input == DT_I16 && weights == DT_I8) return 11;
  if (input == DT_I16 && weights == DT_I16) return 7;
  if (op_bool(op, "keep_num_dims")) return 5;
  if (input == DT_I8) return weights == DT_I4 ? 10 : 4;
  if (is_hybrid_8) return op_bool(op, "asymmetric_quantize_inputs") ? 9 : 3;
  return attr_is_string(op_attr(op, "weights_format"), "DEFAULT") ? 1 : 2;
}

static bool has_4_bit_weights(const Op *op) {
  return operand_dtype(op, 0) == DT_I8 && operand_dtype(op, 1) == DT_I4;
}

static int conv_version(const Op *op) {
  int64_t channels = type_dim(operand_type(op, 0), 3);
  if (operand_dtype(op, 1) == DT_I8 && names_bias_type(op)) return 8;
  if (channels != DYNAMIC && channels != type_dim(operand_type(op, 1), 3)) return 6;
  if (has_4_bit_weights(op)) return 7;
  if (!is_hybrid(op, 1) || operand_dtype(op, 1) != DT_I8) return 1;
  return is_quantized_per_axis(operand_type(op, 1)) ? 5 : 2;
}

static int depthwise_version(const Op *op) {
  if (has_4_bit_weights(op)) return 7;
  if (is_hybrid(op, 1) && operand_dtype(op, 1) == DT_I8)
    return is_quantized_per_axis(operand_type(op, 1)) ? 6 : 4;
  return op_int(op, "dilation_h_factor") > 1 || op_int(op, "dilation_w_factor") > 1 ? 2 : 1;
}

static int transposed_conv_version(const Op *op) {
  if (operand_dtype(op, 1) == DT_I8 && names_bias_type(op)) return 5;
  if (!tfl_is_unfused(op)) return 4;
  return !is_none(op_operand(op, 3)) ? 3 : operand_dtype(op, 1) == DT_I8 ? 2 : 1;
}

// `first` is the version that brought weights of 8 bits for a float input, and the next one rounds
// that input asymmetrically.
static int hybrid_version(const Op *op, int weights, int first) {
  return is_hybrid(op, weights) ? first + op_bool(op, "asymmetric_quantize_inputs") : 1;
}

static int cast_version(const Op *op) {
  static const int versions[DT_COUNT] = {
      [DT_U32] = 2, [DT_I8] = 3,   [DT_U16] = 4, [DT_F16] = 5, [DT_F64] = 5,
      [DT_I4] = 6,  [DT_BF16] = 7, [DT_I2] = 8,  [DT_U4] = 8};
  return (int)max_int(versions[operand_dtype(op, 0)], versions[stored_dtype(op_result(op, 0))]);
}

static bool has_plain_int16(const Op *op) { return type_dtype(operand_type(op, 0)) == DT_I16; }

static int product_version(const Op *op) {
  if (has_plain_int16(op)) return 7;
  if (operand_dtype(op, 0) == DT_C64) return 6;
  Type lhs = operand_type(op, 0), rhs = operand_type(op, 1), result = result_type(op, 0);
  if (!is_uniform_quantized(lhs) || !is_uniform_quantized(rhs) || !is_uniform_quantized(result))
    return 1;
  double product = quantization_of(lhs).scales[0] * quantization_of(rhs).scales[0];
  return product >= quantization_of(result).scales[0] ? 3 : 1;
}

static int version_by_options(const Op *op) {
  int rank = op->operands.count ? operand_type(op, 0)->rank : 0;
  switch (op->id) {
  case OP_TFL_conv_2d: return conv_version(op);
  case OP_TFL_depthwise_conv_2d: return depthwise_version(op);
  case OP_TFL_fully_connected: return dense_version(op);
  case OP_TFL_transpose_conv: return transposed_conv_version(op);
  case OP_TFL_batch_matmul:
    return is_hybrid(op, 1) && op_bool(op, "asymmetric_quantize_inputs") ? 4 : 1;
  case OP_TFL_unidirectional_sequence_lstm:
    return op_bool(op, "diagonal_recurrent_tensors") ? 4 : hybrid_version(op, 2, 2);
  case OP_TFL_bidirectional_sequence_lstm:
  case OP_TFL_rnn:
  case OP_TFL_bidirectional_sequence_rnn:
  case OP_TFL_unidirectional_sequence_rnn: return hybrid_version(op, 2, 2);
  case OP_TFL_lstm: return hybrid_version(op, 2, 3);
  case OP_TFL_svdf:
    if (operand_dtype(op, 0) == DT_I8) return 3;
    return !is_hybrid(op, 1) ? 1 : op_bool(op, "asymmetric_quantize_inputs") ? 4 : 2;
  case OP_TFL_embedding_lookup:
    if (operand_dtype(op, 1) == DT_I4 || is_quantized_per_axis(operand_type(op, 1))) return 4;
    return operand_dtype(op, 1) == DT_I2 ? 5 : 1;
  case OP_TFL_dequantize:
    if (operand_dtype(op, 0) == DT_I2) return 7;
    return operand_dtype(op, 0) == DT_I8 && is_quantized_per_axis(operand_type(op, 0)) ? 5 : 1;
  case OP_TFL_quantize:
    if (stored_dtype(op_result(op, 0)) == DT_I4 || operand_dtype(op, 0) == DT_I4) return 4;
    if (is_quantized_per_axis(result_type(op, 0))) return 3;
    return stored_dtype(op_result(op, 0)) == DT_I16 ? 2 : 1;
  case OP_TFL_cast: return cast_version(op);
  case OP_TFL_abs: return has_plain_int16(op) ? 4 : 1;
  case OP_TFL_add: return has_plain_int16(op) ? 5 : 1;
  case OP_TFL_mul: return product_version(op);
  case OP_TFL_select: return result_type(op, 0)->rank == 5 ? 3 : 1;
  case OP_TFL_fake_quant: return op_bool(op, "narrow_range") ? 2 : 1;
  case OP_TFL_dynamic_update_slice: return operand_dtype(op, 2) == DT_I64 ? 2 : 1;
  case OP_TFL_gather_nd: return operand_dtype(op, 1) == DT_I16 ? 4 : 1;
  case OP_TFL_topk_v2:
    return operand_dtype(op, 1) == DT_I16 || stored_dtype(op_result(op, 1)) == DT_I16 ? 3 : 1;
  case OP_TFL_resize_bilinear: return op_bool(op, "half_pixel_centers") ? 3 : 1;
  case OP_TFL_resize_nearest_neighbor:
    return op_bool(op, "half_pixel_centers") || op_bool(op, "align_corners") ? 3 : 1;
  case OP_TFL_strided_slice:
    if (op_bool(op, "offset")) return 8;
    return op_int(op, "ellipsis_mask") || op_int(op, "new_axis_mask") ? 6 : rank > 4 ? 4 : 1;
  case OP_TFL_gather: return operand_dtype(op, 1) == DT_I16 ? 6 : op_int(op, "batch_dims") ? 5 : 1;
  case OP_TFL_transpose: return rank > 5 ? 6 : rank > 4 ? 4 : 1;
  case OP_TFL_slice: return rank > 4 ? 5 : 1;
  case OP_TFL_pad:
  case OP_TFL_padv2: return rank > 4 ? 4 : 1;
  case OP_TFL_space_to_batch_nd:
  case OP_TFL_batch_to_space_nd: return rank != 4 ? 3 : 1;
  case OP_TFL_sub:
  case OP_TFL_maximum:
  case OP_TFL_minimum: return broadcasts_above_rank_4(op) ? 3 : 1;
  case OP_TFL_div: return broadcasts_above_rank_4(op) ? 2 : 1;
  case OP_TFL_floor_div: return operand_dtype(op, 0) == DT_F32 ? 2 : 1;
  case OP_TFL_where: return operand_dtype(op, 0) == DT_BOOL ? 1 : 2;
  case OP_TFL_broadcast_to: // Its first version was withdrawn.
  case OP_TFL_basic_lstm: return 2;
  default: return 1;
  }
}

int builtin_version(const Op *op) {
  return (int)max_int(version_by_type(op), version_by_options(op));
}
