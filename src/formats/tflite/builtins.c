// The builtin operators: their codes, and the fields of their options.
#include "formats/tflite/schema.h"

#define FIELDS(name, ...) static const OptionField name##_fields[] = {__VA_ARGS__, {0}}
#define ACTIVATION_FIELD                                                                           \
  { ACTIVATION, FIELD_ACTIVATION, 0 }
#define ASYMMETRIC_FIELD                                                                           \
  { "asymmetric_quantize_inputs", FIELD_BOOL, 0 }

FIELDS(conv, {"padding", FIELD_PADDING, 0}, {"stride_w", FIELD_I32, 0}, {"stride_h", FIELD_I32, 0},
       ACTIVATION_FIELD, {"dilation_w_factor", FIELD_I32, 1}, {"dilation_h_factor", FIELD_I32, 1},
       {NULL, FIELD_BIAS_TYPE, 0});
FIELDS(depthwise, {"padding", FIELD_PADDING, 0}, {"stride_w", FIELD_I32, 0},
       {"stride_h", FIELD_I32, 0}, {"depth_multiplier", FIELD_I32, 0}, ACTIVATION_FIELD,
       {"dilation_w_factor", FIELD_I32, 1}, {"dilation_h_factor", FIELD_I32, 1});
FIELDS(conv_3d, {"padding", FIELD_PADDING, 0}, {"stride_d", FIELD_I32, 0},
       {"stride_w", FIELD_I32, 0}, {"stride_h", FIELD_I32, 0}, ACTIVATION_FIELD,
       {"dilation_d_factor", FIELD_I32, 1}, {"dilation_w_factor", FIELD_I32, 1},
       {"dilation_h_factor", FIELD_I32, 1});
FIELDS(transpose_conv, {"padding", FIELD_PADDING, 0}, {"stride_w", FIELD_I32, 0},
       {"stride_h", FIELD_I32, 0}, ACTIVATION_FIELD, {NULL, FIELD_BIAS_TYPE, 0});
FIELDS(pool, {"padding", FIELD_PADDING, 0}, {"stride_w", FIELD_I32, 0}, {"stride_h", FIELD_I32, 0},
       {"filter_width", FIELD_I32, 0}, {"filter_height", FIELD_I32, 0}, ACTIVATION_FIELD);
FIELDS(dense, ACTIVATION_FIELD, {"weights_format", FIELD_WEIGHTS_FORMAT, 0},
       {"keep_num_dims", FIELD_BOOL, 0}, ASYMMETRIC_FIELD, {NULL, FIELD_BIAS_TYPE, 0});
FIELDS(matmul, {"adj_x", FIELD_BOOL, 0}, {"adj_y", FIELD_BOOL, 0}, ASYMMETRIC_FIELD);
FIELDS(svdf, {"rank", FIELD_I32, 0}, ACTIVATION_FIELD, ASYMMETRIC_FIELD);
FIELDS(rnn, {"time_major", FIELD_BOOL, 0}, ACTIVATION_FIELD, ASYMMETRIC_FIELD);
FIELDS(rnn_cell, ACTIVATION_FIELD, ASYMMETRIC_FIELD);
FIELDS(two_way_rnn, {"time_major", FIELD_BOOL, 0}, ACTIVATION_FIELD,
       {"merge_outputs", FIELD_BOOL, 0}, ASYMMETRIC_FIELD);
FIELDS(lstm_cell, ACTIVATION_FIELD, {"cell_clip", FIELD_F32, 0}, {"proj_clip", FIELD_F32, 0},
       {"kernel_type", FIELD_LSTM_KERNEL, 0}, ASYMMETRIC_FIELD);
FIELDS(lstm, ACTIVATION_FIELD, {"cell_clip", FIELD_F32, 0}, {"proj_clip", FIELD_F32, 0},
       {"time_major", FIELD_BOOL, 0}, ASYMMETRIC_FIELD,
       {"diagonal_recurrent_tensors", FIELD_BOOL, 0});
FIELDS(two_way_lstm, ACTIVATION_FIELD, {"cell_clip", FIELD_F32, 0}, {"proj_clip", FIELD_F32, 0},
       {"merge_outputs", FIELD_BOOL, 0}, {"time_major", FIELD_BOOL, 1}, ASYMMETRIC_FIELD);
FIELDS(softmax, {"beta", FIELD_F32, 0});
FIELDS(concatenation, {"axis", FIELD_I32, 0}, ACTIVATION_FIELD);
FIELDS(sum, ACTIVATION_FIELD, {NULL, FIELD_FALSE, 1});
FIELDS(activation, ACTIVATION_FIELD);
FIELDS(response, {"radius", FIELD_I32, 0}, {"bias", FIELD_F32, 0}, {"alpha", FIELD_F32, 0},
       {"beta", FIELD_F32, 0});
FIELDS(bilinear, {NULL, FIELD_UNUSED, 0}, {NULL, FIELD_UNUSED, 0}, {"align_corners", FIELD_BOOL, 0},
       {"half_pixel_centers", FIELD_BOOL, 0});
FIELDS(nearest, {"align_corners", FIELD_BOOL, 0}, {"half_pixel_centers", FIELD_BOOL, 0});
FIELDS(block, {"block_size", FIELD_I32, 0});
FIELDS(gather, {"axis", FIELD_I32, 0}, {"batch_dims", FIELD_I32, 0});
FIELDS(reduction, {"keep_dims", FIELD_BOOL, 0});
FIELDS(squeeze, {"squeeze_dims", FIELD_INTS, 0});
FIELDS(split, {"num_splits", FIELD_I32, 0});
FIELDS(slice, {"begin_mask", FIELD_I32, 0}, {"end_mask", FIELD_I32, 0},
       {"ellipsis_mask", FIELD_I32, 0}, {"new_axis_mask", FIELD_I32, 0},
       {"shrink_axis_mask", FIELD_I32, 0}, {"offset", FIELD_BOOL, 0});
FIELDS(cast, {NULL, FIELD_INPUT_TYPE, 0}, {NULL, FIELD_OUTPUT_TYPE, 0});
FIELDS(index, {NULL, FIELD_OUTPUT_TYPE, 0});
FIELDS(unique, {NULL, FIELD_OUTPUT_TYPE, 2});
FIELDS(fake_quant, {"min", FIELD_F32, 0}, {"max", FIELD_F32, 0}, {"num_bits", FIELD_I32, 0},
       {"narrow_range", FIELD_BOOL, 0});
FIELDS(pack, {"values_count", FIELD_I32, 0}, {"axis", FIELD_I32, 0});
FIELDS(unpack, {"num", FIELD_I32, 0}, {"axis", FIELD_I32, 0});
FIELDS(one_hot, {"axis", FIELD_I32, 0});
FIELDS(leaky_relu, {"alpha", FIELD_F32, 0});
FIELDS(mirror, {"mode", FIELD_MIRROR_MODE, 0});
FIELDS(sequence, {"seq_dim", FIELD_I32, 0}, {"batch_dim", FIELD_I32, 0});
FIELDS(cumsum, {"exclusive", FIELD_BOOL, 0}, {"reverse", FIELD_BOOL, 0});
FIELDS(table, {"table_id", FIELD_I32, 0}, {"key_dtype", FIELD_TYPE, 0},
       {"value_dtype", FIELD_TYPE, 0});
FIELDS(variable, {"container", FIELD_TEXT, 0}, {"shared_name", FIELD_TEXT, 0});
FIELDS(random, {"seed", FIELD_I64, 0}, {"seed2", FIELD_I64, 0});
FIELDS(bucketize, {"boundaries", FIELD_FLOATS, 0});
FIELDS(gelu, {"approximate", FIELD_BOOL, 0});
FIELDS(projection, {"type", FIELD_PROJECTION, 0});
FIELDS(skip_gram, {"ngram_size", FIELD_I32, 0}, {"max_skip_size", FIELD_I32, 0},
       {"include_all_ngrams", FIELD_BOOL, 0});
FIELDS(sparse_lookup, {"combiner", FIELD_COMBINER, 0});
FIELDS(generator, {"algorithm", FIELD_GENERATOR, 0});
FIELDS(window, {"reduce_function", FIELD_REDUCTION, 0});

static const Builtin builtins[] = {
    {0, OP_TFL_add, 11, sum_fields},
    {1, OP_TFL_average_pool_2d, 5, pool_fields},
    {2, OP_TFL_concatenation, 10, concatenation_fields},
    {3, OP_TFL_conv_2d, 1, conv_fields},
    {4, OP_TFL_depthwise_conv_2d, 2, depthwise_fields},
    {5, OP_TFL_depth_to_space, 94, block_fields},
    {6, OP_TFL_dequantize, 0, NULL},
    {7, OP_TFL_embedding_lookup, 0, NULL},
    {8, OP_TFL_floor, 0, NULL},
    {9, OP_TFL_fully_connected, 8, dense_fields},
    {10, OP_TFL_hashtable_lookup, 0, NULL},
    {11, OP_TFL_l2_normalization, 12, activation_fields},
    {12, OP_TFL_l2_pool_2d, 5, pool_fields},
    {13, OP_TFL_local_response_normalization, 13, response_fields},
    {14, OP_TFL_logistic, 0, NULL},
    {15, OP_TFL_lsh_projection, 4, projection_fields},
    {16, OP_TFL_lstm, 14, lstm_cell_fields},
    {17, OP_TFL_max_pool_2d, 5, pool_fields},
    {18, OP_TFL_mul, 21, activation_fields},
    {19, OP_TFL_relu, 0, NULL},
    {20, OP_TFL_relu_n1_to_1, 0, NULL},
    {21, OP_TFL_relu6, 0, NULL},
    {22, OP_TFL_reshape, 0, NULL},
    {23, OP_TFL_resize_bilinear, 15, bilinear_fields},
    {24, OP_TFL_rnn, 7, rnn_cell_fields},
    {25, OP_TFL_softmax, 9, softmax_fields},
    {26, OP_TFL_space_to_depth, 19, block_fields},
    {27, OP_TFL_svdf, 6, svdf_fields},
    {28, OP_TFL_tanh, 0, NULL},
    {30, OP_TFL_skip_gram, 18, skip_gram_fields},
    {32, OP_TFL_custom, 0, NULL},
    {33, OP_TFL_embedding_lookup_sparse, 20, sparse_lookup_fields},
    {34, OP_TFL_pad, 0, NULL},
    {35, OP_TFL_unidirectional_sequence_rnn, 31, rnn_fields},
    {36, OP_TFL_gather, 23, gather_fields},
    {37, OP_TFL_batch_to_space_nd, 0, NULL},
    {38, OP_TFL_space_to_batch_nd, 0, NULL},
    {39, OP_TFL_transpose, 0, NULL},
    {40, OP_TFL_mean, 27, reduction_fields},
    {41, OP_TFL_sub, 28, sum_fields},
    {42, OP_TFL_div, 29, activation_fields},
    {43, OP_TFL_squeeze, 30, squeeze_fields},
    {44, OP_TFL_unidirectional_sequence_lstm, 71, lstm_fields},
    {45, OP_TFL_strided_slice, 32, slice_fields},
    {46, OP_TFL_bidirectional_sequence_rnn, 70, two_way_rnn_fields},
    {47, OP_TFL_exp, 0, NULL},
    {48, OP_TFL_topk_v2, 0, NULL},
    {49, OP_TFL_split, 35, split_fields},
    {50, OP_TFL_log_softmax, 0, NULL},
    {52, OP_TFL_bidirectional_sequence_lstm, 69, two_way_lstm_fields},
    {53, OP_TFL_cast, 37, cast_fields},
    {54, OP_TFL_prelu, 0, NULL},
    {55, OP_TFL_maximum, 0, NULL},
    {56, OP_TFL_arg_max, 40, index_fields},
    {57, OP_TFL_minimum, 0, NULL},
    {58, OP_TFL_less, 0, NULL},
    {59, OP_TFL_neg, 0, NULL},
    {60, OP_TFL_padv2, 0, NULL},
    {61, OP_TFL_greater, 0, NULL},
    {62, OP_TFL_greater_equal, 0, NULL},
    {63, OP_TFL_less_equal, 0, NULL},
    {64, OP_TFL_select, 0, NULL},
    {65, OP_TFL_slice, 0, NULL},
    {66, OP_TFL_sin, 0, NULL},
    {67, OP_TFL_transpose_conv, 49, transpose_conv_fields},
    {68, OP_TFL_sparse_to_dense, 50, NULL},
    {69, OP_TFL_tile, 0, NULL},
    {70, OP_TFL_expand_dims, 0, NULL},
    {71, OP_TFL_equal, 0, NULL},
    {72, OP_TFL_not_equal, 0, NULL},
    {73, OP_TFL_log, 0, NULL},
    {74, OP_TFL_sum, 27, reduction_fields},
    {75, OP_TFL_sqrt, 0, NULL},
    {76, OP_TFL_rsqrt, 0, NULL},
    {77, OP_TFL_shape, 55, index_fields},
    {78, OP_TFL_pow, 0, NULL},
    {79, OP_TFL_arg_min, 57, index_fields},
    {80, OP_TFL_fake_quant, 58, fake_quant_fields},
    {81, OP_TFL_reduce_prod, 27, reduction_fields},
    {82, OP_TFL_reduce_max, 27, reduction_fields},
    {83, OP_TFL_pack, 59, pack_fields},
    {84, OP_TFL_logical_or, 0, NULL},
    {85, OP_TFL_one_hot, 61, one_hot_fields},
    {86, OP_TFL_logical_and, 0, NULL},
    {87, OP_TFL_logical_not, 0, NULL},
    {88, OP_TFL_unpack, 64, unpack_fields},
    {89, OP_TFL_reduce_min, 27, reduction_fields},
    {90, OP_TFL_floor_div, 0, NULL},
    {91, OP_TFL_reduce_any, 27, reduction_fields},
    {92, OP_TFL_square, 0, NULL},
    {93, OP_TFL_zeros_like, 0, NULL},
    {94, OP_TFL_fill, 0, NULL},
    {95, OP_TFL_floor_mod, 0, NULL},
    {96, OP_TFL_range, 0, NULL},
    {97, OP_TFL_resize_nearest_neighbor, 74, nearest_fields},
    {98, OP_TFL_leaky_relu, 75, leaky_relu_fields},
    {99, OP_TFL_squared_difference, 0, NULL},
    {100, OP_TFL_mirror_pad, 77, mirror_fields},
    {101, OP_TFL_abs, 0, NULL},
    {102, OP_TFL_split_v, 79, split_fields},
    {103, OP_TFL_unique, 80, unique_fields},
    {104, OP_TFL_ceil, 0, NULL},
    {105, OP_TFL_reverse_v2, 0, NULL},
    {106, OP_TFL_add_n, 0, NULL},
    {107, OP_TFL_gather_nd, 0, NULL},
    {108, OP_TFL_cos, 0, NULL},
    {109, OP_TFL_where, 0, NULL},
    {110, OP_TFL_rank, 0, NULL},
    {111, OP_TFL_elu, 0, NULL},
    {112, OP_TFL_reverse_sequence, 87, sequence_fields},
    {113, OP_TFL_matrix_diag, 0, NULL},
    {114, OP_TFL_quantize, 0, NULL},
    {115, OP_TFL_matrix_set_diag, 0, NULL},
    {116, OP_TFL_round, 0, NULL},
    {117, OP_TFL_hard_swish, 0, NULL},
    {118, OP_TFL_if, 92, NULL},
    {119, OP_TFL_while, 93, NULL},
    {120, OP_TFL_non_max_suppression_v4, 0, NULL},
    {121, OP_TFL_non_max_suppression_v5, 0, NULL},
    {122, OP_TFL_scatter_nd, 0, NULL},
    {123, OP_TFL_select_v2, 0, NULL},
    {124, OP_TFL_densify, 0, NULL},
    {125, OP_TFL_segment_sum, 0, NULL},
    {126, OP_TFL_batch_matmul, 101, matmul_fields},
    {128, OP_TFL_cumsum, 102, cumsum_fields},
    {129, OP_TFL_call_once, 103, NULL},
    {130, OP_TFL_broadcast_to, 0, NULL},
    {131, OP_TFL_rfft2d, 0, NULL},
    {132, OP_TFL_conv_3d, 106, conv_3d_fields},
    {133, OP_TFL_imag, 0, NULL},
    {134, OP_TFL_real, 0, NULL},
    {135, OP_TFL_complex_abs, 0, NULL},
    {136, OP_TFL_hashtable, 107, table_fields},
    {137, OP_TFL_hashtable_find, 0, NULL},
    {138, OP_TFL_hashtable_import, 0, NULL},
    {139, OP_TFL_hashtable_size, 0, NULL},
    {140, OP_TFL_reduce_all, 27, reduction_fields},
    {141, OP_TFL_conv_3d_transpose, 106, conv_3d_fields},
    {142, OP_TFL_var_handle, 111, variable_fields},
    {143, OP_TFL_read_variable, 0, NULL},
    {144, OP_TFL_assign_variable, 0, NULL},
    {145, OP_TFL_broadcast_args, 0, NULL},
    {146, OP_TFL_random_standard_normal, 114, random_fields},
    {147, OP_TFL_bucketize, 115, bucketize_fields},
    {148, OP_TFL_random_uniform, 114, random_fields},
    {149, OP_TFL_multinomial, 114, random_fields},
    {150, OP_TFL_gelu, 116, gelu_fields},
    {151, OP_TFL_dynamic_update_slice, 0, NULL},
    {152, OP_TFL_relu_0_to_1, 0, NULL},
    {153, OP_TFL_unsorted_segment_prod, 0, NULL},
    {154, OP_TFL_unsorted_segment_max, 0, NULL},
    {155, OP_TFL_unsorted_segment_sum, 0, NULL},
    {156, OP_TFL_atan2, 0, NULL},
    {157, OP_TFL_unsorted_segment_min, 0, NULL},
    {158, OP_TFL_sign, 0, NULL},
    {159, OP_TFL_bitcast, 0, NULL},
    {160, OP_TFL_bitwise_xor, 0, NULL},
    {161, OP_TFL_right_shift, 0, NULL},
    {163, OP_TFL_stablehlo_add, 0, NULL},
    {165, OP_TFL_stablehlo_multiply, 0, NULL},
    {166, OP_TFL_stablehlo_maximum, 0, NULL},
    {176, OP_TFL_stablehlo_and, 0, NULL},
    {181, OP_TFL_stablehlo_minimum, 0, NULL},
    {203, OP_TFL_dilate, 0, NULL},
    {204, OP_TFL_rng_bit_generator, SECOND_OPTIONS + 19, generator_fields},
    {205, OP_TFL_reduce_window, SECOND_OPTIONS + 20, window_fields},
    {207, OP_TFL_stablehlo_shift_left, 0, NULL},
    {16, OP_TFL_basic_lstm, 14, lstm_cell_fields},
};

const Builtin *builtin_of_code(int64_t code) {
  for (int i = 0; i < COUNT_OF(builtins); i++)
    if (builtins[i].code == code) return &builtins[i];
  return NULL;
}

const Builtin *builtin_of_op(OpId id) {
  for (int i = 0; i < COUNT_OF(builtins); i++)
    if (builtins[i].id == id) return &builtins[i];
  return NULL;
}

const char *unread_builtin_name(Arena *arena, int64_t code) {
  enum { FIRST_STABLEHLO = 162 };
  Strs names = str_split(
      arena,
      str("LOGISTIC ADD DIVIDE MULTIPLY MAXIMUM RESHAPE CLAMP CONCATENATE BROADCAST_IN_DIM "
          "CONVOLUTION SLICE CUSTOM_CALL REDUCE ABS AND COSINE EXPONENTIAL FLOOR LOG MINIMUM "
          "NEGATE OR POWER REMAINDER RSQRT SELECT SUBTRACT TANH SCATTER COMPARE CONVERT "
          "DYNAMIC_SLICE DYNAMIC_UPDATE_SLICE PAD IOTA DOT_GENERAL REDUCE_WINDOW SORT WHILE GATHER "
          "TRANSPOSE - - - COMPOSITE SHIFT_LEFT CBRT CASE"),
      ' ');
  if (code >= FIRST_STABLEHLO && code < FIRST_STABLEHLO + names.count)
    return format(arena, "STABLEHLO_%.*s", STR_ARG(names.items[code - FIRST_STABLEHLO]));
  switch (code) {
  case 29: return "CONCAT_EMBEDDINGS";
  case 31: return "CALL";
  case 51: return "DELEGATE";
  default: return format(arena, "builtin number %lld", (long long)code);
  }
}

// In the order of their numbers.
static const DType tensor_types[] = {
    DT_F32, DT_F16, DT_I32,  DT_U8,   DT_I64, DT_STRING,   DT_BOOL,    DT_I16,
    DT_C64, DT_I8,  DT_F64,  DT_C128, DT_U64, DT_RESOURCE, DT_VARIANT, DT_U32,
    DT_U16, DT_I4,  DT_BF16, DT_I2,   DT_U4,  DT_F8E4M3FN, DT_F8E5M2};

DType dtype_of_tensor_type(int64_t number) {
  return number >= 0 && number < COUNT_OF(tensor_types) ? tensor_types[number] : DT_INVALID;
}

int tensor_type_of_dtype(DType dtype) {
  for (int i = 0; i < COUNT_OF(tensor_types); i++)
    if (tensor_types[i] == dtype) return i;
  return -1;
}
