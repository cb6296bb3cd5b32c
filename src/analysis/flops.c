#include "analysis/flops.h"

#include "base/einsum.h"
#include "dialects/tf/data_format.h"
#include "dialects/tf/ids.h"
#include "dialects/tfl/ids.h"
#include "ir/ir.h"

static double size_of(int64_t dim) { return dim == DYNAMIC ? 1 : (double)dim; }

static double product_of(Ints dims) {
  double product = 1;
  FOR_EACH(dim, dims) product *= size_of(dim);
  return product;
}

static double count_of(const Value *value) {
  return type_is_ranked(value->type) ? product_of(value->type->dims) : 0;
}

// Each weight is used once at each position of `image`.
static double filter_flops(const Value *image, const Value *filter, int64_t channels) {
  return channels ? 2 * count_of(image) / size_of(channels) * count_of(filter) : 0;
}

static double product_flops(const Op *op, bool is_transposed) {
  return 2 * count_of(op_result(op, 0)) *
         size_of(type_dim(operand_type(op, 0), is_transposed ? -2 : -1));
}

static double einsum_flops(const Op *op) {
  if (op->operands.count != 2 || !count_of(op_operand(op, 0)) || !count_of(op_operand(op, 1)))
    return 0;
  Arena *arena = arena_create(op->context->arena);
  Ints shapes[] = {operand_type(op, 0)->dims, operand_type(op, 1)->dims};
  Einsum einsum;
  bool is_valid = einsum_resolve(arena, op_string(op, "equation"), 2, shapes, &einsum, &(Error){0});
  double flops = is_valid ? 2 * product_of(einsum.sizes) : 0;
  arena_destroy(arena);
  return flops;
}

static int64_t channels_of(const Op *op, const Value *image) {
  return type_dim(image->type, tf_is_channels_first(op) ? 1 : -1);
}

double op_flops(const Op *op) {
  switch (op->id) {
  case OP_TF_Conv2D:
  case OP_TF_Conv3D:
  case OP_TF_DepthwiseConv2dNative:
  case OP_TFL_conv_2d:
  case OP_TFL_conv_3d:
  case OP_TFL_depthwise_conv_2d:
  case OP_TFL_fully_connected:
    return filter_flops(op_result(op, 0), op_operand(op, 1), channels_of(op, op_result(op, 0)));
  case OP_TF_Conv2DBackpropInput:
  case OP_TF_Conv3DBackpropInputV2:
  case OP_TFL_transpose_conv:
  case OP_TFL_conv_3d_transpose:
    return filter_flops(op_operand(op, 2), op_operand(op, 1), channels_of(op, op_operand(op, 2)));
  case OP_TF_Conv2DBackpropFilter:
    return filter_flops(op_operand(op, 2), op_result(op, 0), channels_of(op, op_operand(op, 2)));
  case OP_TF_MatMul: return product_flops(op, op_bool(op, "transpose_a"));
  case OP_TF_BatchMatMul:
  case OP_TF_BatchMatMulV2:
  case OP_TF_BatchMatMulV3:
  case OP_TFL_batch_matmul: return product_flops(op, op_bool(op, "adj_x"));
  case OP_TF_Einsum: return einsum_flops(op);
  default: return 0;
  }
}
