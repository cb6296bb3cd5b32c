// The ops, enums and number types of VHLO, from StableHLO 0.9.0 to NEWEST_RELEASE.
#include "formats/bytecode/vhlo.h"

#define ACCURACY "+result_accuracy"
#define CONVOLUTION(padding)                                                                       \
  "batch_group_count feature_group_count input_batch_dimension input_feature_dimension "           \
  "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension "       \
  "kernel_spatial_dimensions lhs_dilation output_batch_dimension output_feature_dimension "        \
  "output_spatial_dimensions " padding " precision_config rhs_dilation window_reversal "           \
  "window_strides"
#define GATHER(sizes)                                                                              \
  "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims "                          \
  "+operand_batching_dims " sizes "start_index_map +start_indices_batching_dims"
#define TRANSFER "channel_id channel_type is_host_transfer +source_target_pairs"

static const VhloOp ops_with_properties[] = {
    {"all_gather", "all_gather_dim channel_id replica_groups use_global_device_ids", 105},
    {"all_reduce", "channel_id replica_groups use_global_device_ids", 105},
    {"all_to_all", "channel_id concat_dimension replica_groups split_count split_dimension", 105},
    {"batch_norm_grad", "epsilon feature_index", 0},
    {"batch_norm_inference", "epsilon feature_index", 0},
    {"batch_norm_training", "epsilon feature_index", 0},
    {"broadcast", "broadcast_sizes", 0},
    {"broadcast_in_dim", "broadcast_dimensions", 0},
    {"call", "callee", 0},
    {"cbrt", ACCURACY, 110},
    {"cholesky", "lower", 0},
    {"collective_broadcast", "channel_id +has_dynamic_root replica_groups", 120},
    {"collective_permute", "channel_id source_target_pairs", 0},
    {"compare", "compare_type comparison_direction", 0},
    {"composite", "composite_attributes decomposition name version", 114},
    {"concatenate", "dimension", 0},
    {"constant", "value", 0},
    {"convolution", CONVOLUTION("padding"), 0},
    {"cosine", ACCURACY, 110},
    {"cross-replica-sum", "replica_groups", 0},
    {"custom_call",
     "api_version backend_config call_target_name called_computations has_side_effect "
     "operand_layouts output_operand_aliases result_layouts +result_tilings",
     118},
    {"dot", "precision_config", 0},
    {"dot_general",
     "+accumulation_type +allow_imprecise_accumulation lhs_batching_dimensions "
     "+lhs_component_count lhs_contracting_dimensions +lhs_precision_type "
     "+num_primitive_operations precision_config rhs_batching_dimensions +rhs_component_count "
     "rhs_contracting_dimensions +rhs_precision_type",
     106},
    {"dynamic_broadcast_in_dim",
     "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions", 0},
    {"dynamic_conv", CONVOLUTION("-padding"), 20},
    {"dynamic_gather", GATHER(""), 101},
    {"dynamic_iota", "iota_dimension", 0},
    {"dynamic_slice", "slice_sizes", 0},
    {"einsum", "einsum_config", 0},
    {"exponential", ACCURACY, 109},
    {"exponential_minus_one", ACCURACY, 110},
    {"fft", "fft_length fft_type", 0},
    {"func", "arg_attrs function_type res_attrs sym_name sym_visibility", 0},
    {"gather", GATHER("slice_sizes "), 101},
    {"get_dimension_size", "dimension", 0},
    {"get_tuple_element", "index", 0},
    {"infeed", "infeed_config layout", 0},
    {"iota", "iota_dimension", 0},
    {"log", ACCURACY, 110},
    {"log_plus_one", ACCURACY, 110},
    {"logistic", ACCURACY, 110},
    {"map", "dimensions", 0},
    {"outfeed", "outfeed_config", 0},
    {"pad", "edge_padding_high edge_padding_low interior_padding", 0},
    {"recv", TRANSFER, 112},
    {"reduce", "dimensions", 0},
    {"reduce_precision", "exponent_bits mantissa_bits", 0},
    {"reduce_scatter", "channel_id replica_groups scatter_dimension use_global_device_ids", 0},
    {"reduce_window", "base_dilations padding window_dilations window_dimensions window_strides",
     0},
    {"reverse", "dimensions", 0},
    {"rng", "rng_distribution", 0},
    {"rng_bit_generator", "rng_algorithm", 0},
    {"rsqrt", ACCURACY, 110},
    {"scatter",
     "index_vector_dim indices_are_sorted +input_batching_dims inserted_window_dims "
     "scatter_dims_to_operand_dims +scatter_indices_batching_dims unique_indices "
     "update_window_dims",
     101},
    {"select_and_scatter", "padding window_dimensions window_strides", 0},
    {"send", TRANSFER, 112},
    {"set_dimension_size", "dimension", 0},
    {"sine", ACCURACY, 110},
    {"slice", "limit_indices start_indices strides", 0},
    {"sort", "dimension is_stable", 0},
    {"sqrt", ACCURACY, 110},
    {"tan", ACCURACY, 110},
    {"tanh", ACCURACY, 110},
    {"torch_index_select", "batch_dims dim", 0},
    {"transpose", "permutation", 0},
    {"triangular_solve", "left_side lower transpose_a unit_diagonal", 0},
    {"unary_einsum", "einsum_config", 0},
};

static const char *const plain_ops[] = {"abs",
                                        "add",
                                        "after_all",
                                        "and",
                                        "atan2",
                                        "bitcast_convert",
                                        "case",
                                        "ceil",
                                        "clamp",
                                        "complex",
                                        "convert",
                                        "count_leading_zeros",
                                        "create_token",
                                        "divide",
                                        "dynamic_pad",
                                        "dynamic_reshape",
                                        "dynamic_update_slice",
                                        "floor",
                                        "if",
                                        "imag",
                                        "is_finite",
                                        "maximum",
                                        "minimum",
                                        "multiply",
                                        "negate",
                                        "not",
                                        "optimization_barrier",
                                        "or",
                                        "partition_id",
                                        "popcnt",
                                        "power",
                                        "real",
                                        "real_dynamic_slice",
                                        "remainder",
                                        "replica_id",
                                        "reshape",
                                        "return",
                                        "round_nearest_afz",
                                        "round_nearest_even",
                                        "select",
                                        "shift_left",
                                        "shift_right_arithmetic",
                                        "shift_right_logical",
                                        "sign",
                                        "subtract",
                                        "tuple",
                                        "uniform_dequantize",
                                        "uniform_quantize",
                                        "while",
                                        "xor"};

const VhloOp *vhlo_op_named(Str name) {
  static const VhloOp plain = {.properties = ""};
  for (int i = 0; i < COUNT_OF(plain_ops); i++)
    if (str_is(name, plain_ops[i])) return &plain;
  for (int i = 0; i < COUNT_OF(ops_with_properties); i++)
    if (str_is(name, ops_with_properties[i].name)) return &ops_with_properties[i];
  return NULL;
}

Strs vhlo_properties(Arena *arena, const VhloOp *op, int version) {
  Strs names = {0};
  FOR_EACH(name, str_split(arena, str(op->properties), ' ')) {
    int only_in = str_consume(&name, "-") ? 1 : str_consume(&name, "+") ? 2 : version;
    if (only_in == version) vec_push(arena, &names, str(str_copy(arena, name)));
  }
  return names;
}

static const VhloEnum enums[] = {
    {3, "comparison_direction", {"EQ", "NE", "GE", "GT", "LE", "LT"}},
    {4, "comparison_type", {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}},
    {7, "fft_type", {"FFT", "IFFT", "RFFT", "IRFFT"}},
    {11, "precision", {"DEFAULT", "HIGH", "HIGHEST"}},
    {12, "rng_algorithm", {"DEFAULT", "THREE_FRY", "PHILOX"}},
    {13, "rng_distribution", {"", "UNIFORM", "NORMAL"}},
    {16, "transpose", {"", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}},
    {19, "result_accuracy_mode", {"DEFAULT", "HIGHEST", "TOLERANCE"}},
};

const VhloEnum *vhlo_enum_with_code(uint64_t code) {
  for (int i = 0; i < COUNT_OF(enums); i++)
    if ((uint64_t)enums[i].code == code) return &enums[i];
  return NULL;
}

const VhloEnum *vhlo_enum_of(Attr attr) {
  for (int i = 0; i < COUNT_OF(enums); i++)
    if (hlo_attr_is(attr, enums[i].mnemonic)) return &enums[i];
  return NULL;
}

static const DType dtypes[] = {
    [0] = DT_BOOL,      [2] = DT_BF16,        [3] = DT_F16,         [4] = DT_F32,
    [5] = DT_F64,       [6] = DT_F8E4M3FN,    [7] = DT_F8E5M2,      [10] = DT_I4,
    [11] = DT_I8,       [12] = DT_I16,        [13] = DT_I32,        [14] = DT_I64,
    [15] = DT_U4,       [16] = DT_U8,         [17] = DT_U16,        [18] = DT_U32,
    [19] = DT_U64,      [27] = DT_F8E4M3FNUZ, [28] = DT_F8E5M2FNUZ, [29] = DT_F8E4M3B11FNUZ,
    [31] = DT_I2,       [32] = DT_U2,         [35] = DT_F8E4M3,     [36] = DT_F8E3M4,
    [37] = DT_F4E2M1FN, [38] = DT_F6E2M3FN,   [39] = DT_F6E3M2FN};

DType vhlo_dtype_with_code(uint64_t code) {
  return code < COUNT_OF(dtypes) ? dtypes[code] : DT_INVALID;
}

int vhlo_code_of_dtype(DType dtype) {
  for (int code = 0; dtype && code < COUNT_OF(dtypes); code++)
    if (dtypes[code] == dtype) return code;
  return -1;
}
