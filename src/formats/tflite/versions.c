// The version of a builtin grows with each type and option that it gained. A runtime refuses a
// version that it does not know, so the lowest one that serves keeps a file open to old runtimes.
#include "formats/tflite/schema.h"

// The version that brought each element type, where that is above 1.
static const struct {
  OpId id;
  uint8_t int8, int16, int32, int64, uint32, boolean, string;
} by_type[] = {
    {OP_TFL_abs, .int8 = 2, .int16 = 3, .int32 = 5},
    {OP_TFL_add, .int8 = 2, .int16 = 3, .int64 = 4},
    {OP_TFL_arg_max, .int8 = 2, .boolean = 3},
    {OP_TFL_arg_min, .int8 = 2, .boolean = 3},
    {OP_TFL_average_pool_2d, .int8 = 2, .int16 = 3},
    {OP_TFL_batch_matmul, .int8 = 2, .int16 = 3},
    {OP_TFL_batch_to_space_nd, .int8 = 2, .int16 = 4},
    {OP_TFL_broadcast_to, .int8 = 3, .int16 = 3},
    {OP_TFL_concatenation, .int8 = 2, .int16 = 3, .uint32 = 4},
    {OP_TFL_conv_2d, .int8 = 3, .int16 = 4},
    {OP_TFL_depth_to_space, .int8 = 2},
    {OP_TFL_depthwise_conv_2d, .int8 = 3, .int16 = 5},
    {OP_TFL_dequantize, .int8 = 2, .int16 = 3},
    {OP_TFL_equal, .int8 = 2, .int16 = 4, .string = 3},
    {OP_TFL_exp, .int8 = 2, .int16 = 2},
    {OP_TFL_fill, .int8 = 3, .int16 = 3, .boolean = 2, .string = 2},
    {OP_TFL_floor_div, .int8 = 3, .int16 = 3},
    {OP_TFL_floor_mod, .int8 = 2, .int16 = 2},
    {OP_TFL_fully_connected, .int8 = 4, .int16 = 7},
    {OP_TFL_gather, .int8 = 2, .int16 = 4, .boolean = 3},
    {OP_TFL_gather_nd, .int16 = 3, .boolean = 5, .string = 2},
    {OP_TFL_gelu, .int8 = 2},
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
    {OP_TFL_pad, .int8 = 2, .int16 = 3},
    {OP_TFL_padv2, .int8 = 2, .int16 = 3},
    {OP_TFL_range, .int64 = 2},
    {OP_TFL_reduce_max, .int8 = 2, .int16 = 3},
    {OP_TFL_reduce_min, .int8 = 2, .int16 = 3},
    {OP_TFL_reduce_prod, .int8 = 2, .int16 = 2},
    {OP_TFL_relu, .int8 = 2, .int16 = 3},
    {OP_TFL_relu6, .int8 = 2, .int16 = 3},
    {OP_TFL_resize_bilinear, .int8 = 2, .int16 = 4},
    {OP_TFL_resize_nearest_neighbor, .int8 = 2, .int16 = 4},
    {OP_TFL_reverse_v2, .int8 = 3, .boolean = 2},
    {OP_TFL_rsqrt, .int8 = 2, .int16 = 3},
    {OP_TFL_select, .int8 = 2, .int16 = 2, .uint32 = 4},
    {OP_TFL_select_v2, .uint32 = 2},
    {OP_TFL_sign, .int32 = 2},
    {OP_TFL_slice, .int8 = 2, .int16 = 4, .uint32 = 6, .string = 3},
    {OP_TFL_softmax, .int8 = 2, .int16 = 3},
    {OP_TFL_space_to_batch_nd, .int8 = 2, .int16 = 4},
    {OP_TFL_space_to_depth, .int8 = 2},
    {OP_TFL_sparse_to_dense, .int8 = 3, .int64 = 2},
    {OP_TFL_split, .int8 = 2, .int16 = 4, .int32 = 3},
    {OP_TFL_split_v, .int8 = 2},
    {OP_TFL_squared_difference, .int8 = 2},
    {OP_TFL_squeeze, .string = 2},
    {OP_TFL_strided_slice, .int8 = 2, .uint32 = 7, .boolean = 3, .string = 5},
    {OP_TFL_sub, .int8 = 2, .int16 = 5, .int64 = 4},
    {OP_TFL_sum, .int8 = 2, .int16 = 2},
    {OP_TFL_tanh, .int8 = 2, .int16 = 3},
    {OP_TFL_tile, .int8 = 3, .string = 2},
    {OP_TFL_topk_v2, .int8 = 2, .int16 = 3},
    {OP_TFL_transpose, .int8 = 2, .int16 = 5, .boolean = 3},
    {OP_TFL_transpose_conv, .int8 = 2},
    {OP_TFL_unpack, .int8 = 2, .int16 = 4, .boolean = 3},
};

static DType stored_dtype(const Value *value) {
  return type_dtype(quantized_storage_type(value->type));
}

// The operand whose type the kernel goes by.
static const Value *main_operand(const Op *op) {
  if (op->id == OP_TFL_transpose_conv || op->id == OP_TFL_sparse_to_dense) return op_operand(op, 2);
  return op_operand(op, op->id == OP_TFL_split || op->id == OP_TFL_fill ||
                            op->id == OP_TFL_select || op->id == OP_TFL_select_v2);
}

static int version_by_type(const Op *op) {
  for (int i = 0; i < COUNT_OF(by_type); i++) {
    if (by_type[i].id != op->id) continue;
    const int versions[DT_COUNT] = {[DT_I8] = by_type[i].int8,      [DT_I16] = by_type[i].int16,
                                    [DT_I32] = by_type[i].int32,    [DT_I64] = by_type[i].int64,
                                    [DT_U32] = by_type[i].uint32,   [DT_BOOL] = by_type[i].boolean,
                                    [DT_STRING] = by_type[i].string};
    return versions[stored_dtype(main_operand(op))];
  }
  return 1;
}

// Float activations with integer weights.
static bool is_hybrid(const Op *op, int weights) {
  return stored_dtype(op_operand(op, 0)) == DT_F32 && is_quantized(operand_type(op, weights));
}

static bool broadcasts_above_rank_4(const Op *op) {
  return result_type(op, 0)->rank > 4 &&
         !ints_equal(operand_type(op, 0)->dims, operand_type(op, 1)->dims);
}

static int dense_version(const Op *op) {
  if (is_hybrid(op, 1) && is_quantized_per_axis(operand_type(op, 1))) return 12;
  if (is_hybrid(op, 1) && op_bool(op, "asymmetric_quantize_inputs")) return 9;
  if (is_none(op_operand(op, 2))) return 6;
  return op_bool(op, "keep_num_dims") ? 5 : is_hybrid(op, 1) ? 3 : 1;
}

static int conv_version(const Op *op) {
  int64_t channels = type_dim(operand_type(op, 0), 3);
  if (channels != DYNAMIC && channels != type_dim(operand_type(op, 1), 3)) return 6;
  return !is_hybrid(op, 1) ? 1 : is_quantized_per_axis(operand_type(op, 1)) ? 5 : 2;
}

static int version_by_options(const Op *op) {
  int rank = op->operands.count ? operand_type(op, 0)->rank : 0;
  switch (op->id) {
  case OP_TFL_conv_2d: return conv_version(op);
  case OP_TFL_depthwise_conv_2d:
    if (is_hybrid(op, 1)) return is_quantized_per_axis(operand_type(op, 1)) ? 6 : 4;
    return op_int(op, "dilation_h_factor") > 1 || op_int(op, "dilation_w_factor") > 1 ? 2 : 1;
  case OP_TFL_fully_connected: return dense_version(op);
  case OP_TFL_transpose_conv: return !tfl_is_unfused(op) ? 4 : is_none(op_operand(op, 3)) ? 1 : 3;
  case OP_TFL_batch_matmul:
    return is_hybrid(op, 1) && op_bool(op, "asymmetric_quantize_inputs") ? 4 : 1;
  case OP_TFL_unidirectional_sequence_lstm:
    if (op_bool(op, "diagonal_recurrent_tensors")) return 4;
    return !is_hybrid(op, 2) ? 1 : op_bool(op, "asymmetric_quantize_inputs") ? 3 : 2;
  case OP_TFL_embedding_lookup: return is_quantized(operand_type(op, 1)) ? 3 : 1;
  case OP_TFL_dequantize:
    if (is_quantized_per_axis(operand_type(op, 0))) return 5;
    return stored_dtype(op_operand(op, 0)) == DT_F16 ? 3 : 1;
  case OP_TFL_quantize:
    if (is_quantized_per_axis(result_type(op, 0))) return 3;
    return stored_dtype(op_result(op, 0)) == DT_I16 ? 2 : 1;
  case OP_TFL_resize_bilinear: return op_bool(op, "half_pixel_centers") ? 3 : 1;
  case OP_TFL_resize_nearest_neighbor:
    return op_bool(op, "half_pixel_centers") || op_bool(op, "align_corners") ? 3 : 1;
  case OP_TFL_strided_slice:
    if (op_bool(op, "offset")) return 8;
    return op_int(op, "ellipsis_mask") || op_int(op, "new_axis_mask") ? 6 : rank > 4 ? 4 : 1;
  case OP_TFL_gather: return op_int(op, "batch_dims") ? 5 : 1;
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
  case OP_TFL_floor_div: return stored_dtype(op_operand(op, 0)) == DT_F32 ? 2 : 1;
  case OP_TFL_where: return stored_dtype(op_operand(op, 0)) == DT_BOOL ? 1 : 2;
  case OP_TFL_broadcast_to: // Its first version was withdrawn.
  case OP_TFL_basic_lstm: return 2;
  default: return 1;
  }
}

int builtin_version(const Op *op) {
  return (int)max_int(version_by_type(op), version_by_options(op));
}
