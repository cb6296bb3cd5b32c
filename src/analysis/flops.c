#include "analysis/flops.h"

#include <float.h>
#include <math.h>

#include "analysis/functions.h"
#include "base/einsum.h"
#include "dialects/stablehlo/stablehlo.h"
#include "dialects/tf/ids.h"
#include "dialects/tfl/ids.h"
#include "wire/proto.h"
#include "wire/xla.pb-c.h"

static double size_of(int64_t dim) { return dim == DYNAMIC ? 1 : (double)dim; }

static double product_of(Ints dims) {
  double product = 1;
  FOR_EACH(dim, dims) product *= size_of(dim);
  return product;
}

static double count_of(const Value *value) {
  return type_is_ranked(value->type) ? product_of(value->type->dims) : 0;
}

// The elements, leaving out the first `leading` axes and the last `trailing`.
static double inner_count(const Value *value, int leading, int trailing) {
  if (!type_is_ranked(value->type) || value->type->rank < leading + trailing) return 0;
  return product_of(SUBLIST(value->type->dims, leading, value->type->rank - leading - trailing));
}

// Of a convolution and of its gradients alike. `features` is the forward result, or its gradient,
// and each of its elements takes the weights of one channel: the filter without those axes.
static double filter_flops(const Value *features, const Value *filter, int leading, int trailing) {
  return 2 * count_of(features) * inner_count(filter, leading, trailing);
}

// The length of a sum, which two operands tell.
static double shared_size(int64_t a, int64_t b) { return size_of(a == DYNAMIC ? b : a); }

static double matmul_flops(const Op *op, const char *transposes_a, const char *transposes_b) {
  return 2 * count_of(op_result(op, 0)) *
         shared_size(type_dim(operand_type(op, 0), op_bool(op, transposes_a) ? -2 : -1),
                     type_dim(operand_type(op, 1), op_bool(op, transposes_b) ? -1 : -2));
}

// Each row of the input, at each step, meets each matrix of weights: the operands in `matrices`.
static double recurrent_flops(const Op *op, int input, uint64_t matrices) {
  double weights = 0;
  for (int i = 0; i < op->operands.count && i < 64; i++)
    if (matrices >> i & 1) weights += count_of(op_operand(op, i));
  return 2 * inner_count(op_operand(op, input), 0, 1) * weights;
}

static double einsum_flops(Arena *arena, const Op *op) {
  Ints shapes[] = {operand_type(op, 0)->dims, operand_type(op, 1)->dims};
  Einsum einsum;
  bool is_valid = einsum_resolve(arena, op_string(op, "equation"), 2, shapes, &einsum, &(Error){0});
  return is_valid ? 2 * product_of(einsum.sizes) : 0;
}

static double dot_flops(Arena *arena, const Op *op) {
  DotAxes axes = hlo_dot_axes(arena, op);
  double flops = 2 * count_of(op_result(op, 0));
  for (int i = 0; i < axes.contracting[0].count; i++)
    flops *= shared_size(type_dim(operand_type(op, 0), (int)axes.contracting[0].items[i]),
                         type_dim(operand_type(op, 1), (int)axes.contracting[1].items[i]));
  return flops;
}

// The holes of a dilated input are no work, so a transposed convolution counts as it does in tf.
static double general_conv_flops(const Op *op, int64_t channel_axis, Ints input_dilations) {
  if (channel_axis < 0 || channel_axis >= operand_type(op, 1)->rank) return 0;
  double weights =
      count_of(op_operand(op, 1)) / size_of(type_dim(operand_type(op, 1), (int)channel_axis));
  return round(2 * count_of(op_result(op, 0)) * weights / fmax(product_of(input_dilations), 1));
}

static double convolution_flops(Arena *arena, const Op *op) {
  return general_conv_flops(op, vec_last(hlo_conv_axes(arena, op).kernel),
                            hlo_window(arena, op).base_dilations);
}

static void *dimension_numbers(Arena *arena, const Op *op, const ProtobufCMessageDescriptor *kind) {
  return proto_unpack(arena, kind, op_string(op, "dimension_numbers"), &(Error){0});
}

static double xla_dot_flops(Arena *arena, const Op *op) {
  const Xla__DotDimensionNumbers *axes =
      dimension_numbers(arena, op, &xla__dot_dimension_numbers__descriptor);
  double flops = axes ? 2 * count_of(op_result(op, 0)) : 0;
  for (size_t i = 0; axes && i < axes->n_lhs_contracting_dimensions; i++) {
    int64_t axis = axes->lhs_contracting_dimensions[i];
    flops *= axis >= 0 && axis < operand_type(op, 0)->rank
                 ? size_of(type_dim(operand_type(op, 0), (int)axis))
                 : 0;
  }
  return flops;
}

static double xla_conv_flops(Arena *arena, const Op *op) {
  const Xla__ConvolutionDimensionNumbers *axes =
      dimension_numbers(arena, op, &xla__convolution_dimension_numbers__descriptor);
  Ints dilations;
  if (!value_ints(arena, op_operand(op, 4), &dilations)) dilations = NO_INTS;
  return axes ? general_conv_flops(op, axes->kernel_output_feature_dimension, dilations) : 0;
}

static double uniform_conv_flops(Arena *arena, const Op *op) {
  enum { KERNEL_OUTPUT_FEATURE = 5 }; // A field of UniformQuantizedConvolutionDimensionNumbersAttr.
  int64_t channel_axis = 0;
  Str rest = op_string(op, "dimension_numbers");
  for (ProtoField field; rest.size && proto_read_field(&rest, &field);)
    if (field.number == KERNEL_OUTPUT_FEATURE) channel_axis = (int64_t)field.bits;
  return general_conv_flops(op, channel_axis, op_ints(arena, op, "lhs_dilation"));
}

// Each of these comes with many suffixes, for what is fused into it.
static double quantized_flops(const Op *op) {
  Str name = str(op_name(op));
  if (!op->id) return 0;
  if (str_starts_with(name, "tf.QuantizedConv2D"))
    return filter_flops(op_result(op, 0), op_operand(op, 1), 0, 1);
  if (str_starts_with(name, "tf.QuantizedDepthwiseConv2D"))
    return filter_flops(op_result(op, 0), op_operand(op, 1), 0, 2);
  if (!str_starts_with(name, "tf.QuantizedMatMul")) return 0;
  bool is_transposed = op_bool(op, "transpose_b");
  return filter_flops(op_operand(op, 0), op_operand(op, 1), !is_transposed, is_transposed);
}

static double with_scratch(const Op *op, double (*flops_of)(Arena *, const Op *)) {
  if (op->operands.count < 2 || !count_of(op_operand(op, 0)) || !count_of(op_operand(op, 1)))
    return 0;
  Arena *arena = arena_create(op->context->arena);
  double flops = flops_of(arena, op);
  arena_destroy(arena);
  return flops;
}

static double uncapped_flops(const Op *op) {
  // Of an LSTM's operands: the gates' weights for the input and for the state, and the projection.
  const uint64_t lstm = 0xff << 1 | 1 << 16, backward = lstm << 17, auxiliary = 0xffULL << 40;
  switch (op->id) {
  case OP_TF_Conv:
  case OP_TF_Conv2D:
  case OP_TF_Conv3D:
  case OP_TF__FusedConv2D:
  case OP_TF__FusedConv3D:
  case OP_TFL_conv_3d:
  case OP_TFL_depthwise_conv_2d: return filter_flops(op_result(op, 0), op_operand(op, 1), 0, 1);
  case OP_TF_FusedPadConv2D:
  case OP_TF_FusedResizeAndPadConv2D:
    return filter_flops(op_result(op, 0), op_operand(op, op->operands.count - 1), 0, 1);
  case OP_TF_DepthwiseConv2dNative:
  case OP_TF__FusedDepthwiseConv2dNative:
    return filter_flops(op_result(op, 0), op_operand(op, 1), 0, 2);
  case OP_TFL_conv_2d:
  case OP_TFL_fully_connected: return filter_flops(op_result(op, 0), op_operand(op, 1), 1, 0);
  case OP_TF_Conv2DBackpropInput:
  case OP_TF_Conv2DBackpropInputV2:
  case OP_TF_Conv3DBackpropInput:
  case OP_TF_Conv3DBackpropInputV2:
  case OP_TFL_transpose_conv:
  case OP_TFL_conv_3d_transpose: return filter_flops(op_operand(op, 2), op_operand(op, 1), 0, 1);
  case OP_TF_DepthwiseConv2dNativeBackpropInput:
    return filter_flops(op_operand(op, 2), op_operand(op, 1), 0, 2);
  case OP_TF_Conv2DBackpropFilter:
  case OP_TF_Conv2DBackpropFilterV2:
  case OP_TF_Conv3DBackpropFilter:
  case OP_TF_Conv3DBackpropFilterV2: return filter_flops(op_operand(op, 2), op_result(op, 0), 0, 1);
  case OP_TF_DepthwiseConv2dNativeBackpropFilter:
    return filter_flops(op_operand(op, 2), op_result(op, 0), 0, 2);
  case OP_TF_XlaConv:
  case OP_TF_XlaConvV2: return with_scratch(op, xla_conv_flops);
  case OP_TF_UniformQuantizedConvolution:
  case OP_TF_UniformQuantizedConvolutionHybrid: return with_scratch(op, uniform_conv_flops);
  case OP_STABLEHLO_convolution:
  case OP_STABLEHLO_dynamic_conv: return with_scratch(op, convolution_flops);

  case OP_TF_MatMul:
  case OP_TF_SparseMatMul:
  case OP_TF_UniformQuantizedDot:
  case OP_TF_UniformQuantizedDotHybrid:
  case OP_TF__FusedMatMul: return matmul_flops(op, "transpose_a", "transpose_b");
  case OP_TF_BatchMatMul:
  case OP_TF_BatchMatMulV2:
  case OP_TF_BatchMatMulV3:
  case OP_TFL_batch_matmul: return matmul_flops(op, "adj_x", "adj_y");
  case OP_TF_SparseTensorDenseMatMul:
    return 2 * count_of(op_operand(op, 1)) * inner_count(op_result(op, 0), 1, 0);
  case OP_TF_Einsum:
  case OP_TF_XlaEinsum: return with_scratch(op, einsum_flops);
  case OP_TF_XlaDot:
  case OP_TF_XlaDotV2: return with_scratch(op, xla_dot_flops);
  case OP_STABLEHLO_dot:
  case OP_STABLEHLO_dot_general: return with_scratch(op, dot_flops);

  case OP_TF_LSTMBlockCell: return recurrent_flops(op, 0, 1 << 3);
  case OP_TF_BlockLSTM:
  case OP_TF_BlockLSTMV2: return recurrent_flops(op, 1, 1 << 4);
  // For the input and for the weights. The cells' gradients leave the weights' to other ops.
  case OP_TF_BlockLSTMGrad:
  case OP_TF_BlockLSTMGradV2: return 2 * recurrent_flops(op, 1, 1 << 4);
  case OP_TF_GRUBlockCellGrad:
  case OP_TF_GRUBlockCell: return recurrent_flops(op, 0, 3 << 2);
  case OP_TFL_basic_lstm: return recurrent_flops(op, 0, 1 << 2);
  case OP_TFL_svdf:
  case OP_TFL_unidirectional_sequence_rnn: return recurrent_flops(op, 0, 3 << 1);
  case OP_TFL_lstm:
  case OP_TFL_unidirectional_sequence_lstm: return recurrent_flops(op, 0, lstm);
  case OP_TFL_bidirectional_sequence_lstm:
    return recurrent_flops(op, 0, lstm | backward | auxiliary);
  default: return quantized_flops(op);
  }
}

// So that any sum of them is finite, as JSON needs.
static double capped(double flops) { return fmin(flops, FLT_MAX); }

double op_flops(const Op *op) { return capped(uncapped_flops(op)); }

double func_flops(Op *func) {
  Arena *arena = arena_create(func->context->arena);
  PtrMap totals = {.arena = arena};
  double flops = 0;
  FOR_EACH(reached, funcs_callees_first(arena, func)) {
    flops = 0;
    FOR_NESTED_OPS(op, reached) flops += op_flops(op);
    FOR_EACH(callee, referenced_funcs(arena, reached)) {
      const double *total = map_get(&totals, callee);
      if (total) flops += *total;
    }
    flops = capped(flops);
    map_put(&totals, reached, arena_copy(arena, &flops, sizeof flops));
  }
  arena_destroy(arena);
  return flops;
}
