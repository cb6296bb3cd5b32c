#include "passes/tf/layout.h"

Ints layout_switching_order(const Op *op) {
  static int64_t to_nchw[] = {0, 3, 1, 2}, to_nhwc[] = {0, 2, 3, 1};
  return (Ints){tf_is_channels_first(op) ? to_nhwc : to_nchw, 4, 0};
}

static LayoutImages images_of_kind(OpId id) {
  switch (id) {
  case OP_TF_BiasAdd:
  case OP_TF_Conv2D:
  case OP_TF_FusedBatchNormV3:
  case OP_TF_MaxPool: return (LayoutImages){1 << 0, 1};
  case OP_TF_Conv2DBackpropFilter: return (LayoutImages){1 << 0 | 1 << 2, 0};
  case OP_TF_Conv2DBackpropInput: return (LayoutImages){1 << 2, 1};
  case OP_TF_FusedBatchNormGradV3: return (LayoutImages){1 << 0 | 1 << 1, 1};
  default: return (LayoutImages){0};
  }
}

LayoutImages layout_images(const Op *op) {
  LayoutImages images = images_of_kind(op->id);
  bool is_valid = images.operands && op_string(op, "data_format").size == strlen("NHWC");
  for (int i = 0; is_valid && i < op->operands.count; i++) {
    // Only the rank tells that tf.BiasAdd works on an image.
    int rank = operand_type(op, i)->rank;
    if (images.operands >> i & 1)
      is_valid = rank == 4 || (rank == UNRANKED && op->id != OP_TF_BiasAdd);
  }
  return is_valid ? images : (LayoutImages){0};
}

void layout_switch_attrs(Arena *scratch, Op *op) {
  static const char *const lists[] = {"dilations", "explicit_paddings", "ksize", "strides"};
  Ints order = layout_switching_order(op);
  for (int i = 0; i < COUNT_OF(lists); i++) {
    Ints old = attr_ints(scratch, dict_get(op->attrs, lists[i])), switched = {0};
    int width = old.count / order.count;
    FOR_EACH(axis, order) vec_extend(scratch, &switched, SUBLIST(old, axis * width, width));
    if (width) op_set_attr(op, lists[i], attr_int_array(op->context, switched));
  }
  op_set_attr(op, "data_format",
              attr_string(op->context, tf_is_channels_first(op) ? "NHWC" : "NCHW"));
}

Type layout_permuted_type(Arena *scratch, Type type, Ints order) {
  return type->rank == order.count ? type_with_dims(type, dims_permute(scratch, type->dims, order))
                                   : type;
}

void layout_transpose_result(Arena *scratch, Builder *builder, Value *result, Value *order) {
  Value *restored = build(builder, OP_TF_Transpose, VALUES(result, order), result->type, NO_ATTRS);
  value_replace_uses_except(result, restored, restored->op);
  value_set_type(result, layout_permuted_type(
                             scratch, result->type,
                             inverse_permutation(scratch, attr_ints(scratch, value_dense(order)))));
}
