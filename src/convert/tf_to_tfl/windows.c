// Convolutions and poolings, from `tf` to `tfl`.
#include "convert/tf_to_tfl/patterns.h"
#include "dialects/tf/data_format.h"
#include "passes/tf/layout.h"
#include "passes/tfl/build.h"

// The spatial items of a list such as `strides`. False unless the other two are 1.
static bool spatial_items(Arena *arena, const Op *op, const char *name, int count, Ints *items) {
  Ints all = op_attr(op, name) ? op_ints(arena, op, name) : ints_filled(arena, count + 2, 1);
  if (all.count != count + 2) return false;
  *items = SUBLIST(all, tf_spatial_axis(op, 0), count);
  return all.items[0] == 1 && all.items[tf_feature_axis(op, all.count)] == 1;
}

static bool is_explicit(const Op *op) { return attr_is_string(op_attr(op, "padding"), "EXPLICIT"); }

// The strides, dilations and padding of the `tfl` op `id`, which has `count` spatial axes. Explicit
// padding is left to the caller.
static bool translate_window(Arena *arena, const Op *op, OpId id, int count, NamedAttrs *attrs) {
  Ints strides, dilations;
  if (!spatial_items(arena, op, "strides", count, &strides) ||
      !spatial_items(arena, op, "dilations", count, &dilations))
    return false;
  bool can_dilate = attr_decl(op_info_of(op->context, id), "dilation_w_factor");
  *attrs = tfl_window_attrs(op->context, arena, strides, can_dilate ? dilations : NO_INTS,
                            is_explicit(op) ? "VALID" : op_string(op, "padding").data);
  return can_dilate || ints_are_all(dilations, 1);
}

PATTERN(legalize_pool) {
  OpId id = op->id == OP_TF_AvgPool ? OP_TFL_average_pool_2d : OP_TFL_max_pool_2d;
  NamedAttrs attrs;
  Ints window;
  if (is_explicit(op) || !translate_window(scratch, op, id, 2, &attrs) ||
      !spatial_items(scratch, op, "ksize", 2, &window))
    return false;
  vec_push(scratch, &attrs, (NamedAttr){"filter_height", attr_i32(op->context, window.items[0])});
  vec_push(scratch, &attrs, (NamedAttr){"filter_width", attr_i32(op->context, window.items[1])});
  Value *image = op_operand(op, 0);
  if (!tf_is_channels_first(op))
    return op_replace_with(op, build(builder, id, VALUES(image), result_type(op, 0), attrs));
  Ints order = INTS(0, 2, 3, 1);
  Value *pooled = build(builder, id, VALUES(tfl_transpose(builder, image, order)),
                        layout_permuted_type(scratch, result_type(op, 0), order), attrs);
  return replace_with_new(op, tfl_transpose(builder, pooled, INTS(0, 3, 1, 2)));
}

PATTERN(legalize_transposed_conv) {
  NamedAttrs attrs;
  if (tf_is_channels_first(op) || is_explicit(op) ||
      !translate_window(scratch, op, OP_TFL_transpose_conv, 2, &attrs) ||
      !dims_compatible(type_dim(result_type(op, 0), 3), type_dim(operand_type(op, 1), 2)))
    return false;
  Value *weights = tfl_transpose(builder, op_operand(op, 1), INTS(2, 0, 1, 3));
  Values operands = VALUES(op_operand(op, 0), weights, op_operand(op, 2), tfl_none(builder));
  return op_replace_with(
      op, build(builder, OP_TFL_transpose_conv, operands, result_type(op, 0), attrs));
}

PATTERN(legalize_conv_3d) {
  OpId id = op->id == OP_TF_Conv3D ? OP_TFL_conv_3d : OP_TFL_conv_3d_transpose;
  NamedAttrs attrs;
  if (tf_is_channels_first(op) || !translate_window(scratch, op, id, 3, &attrs)) return false;
  Values operands = {0};
  vec_extend(scratch, &operands, op->operands);
  vec_push(scratch, &operands, tfl_none(builder));
  if (id == OP_TFL_conv_3d_transpose) operands.items[0] = tfl_to_i32(builder, operands.items[0]);
  return op_replace_with(op, build(builder, id, operands, result_type(op, 0), attrs));
}

static Value *padded_image(Builder *builder, const Op *op, Arena *scratch) {
  Value *image = op_operand(op, 0);
  Ints pads = op_ints(scratch, op, "explicit_paddings");
  if (!is_explicit(op) || pads.count != 8) return image;
  Value *pairs = arith_constant(
      builder, attr_dense_ints(type_tensor(type_of_dtype(op->context, DT_I32), INTS(4, 2)), pads));
  return build(builder, OP_TF_Pad, VALUES(image, pairs), type_unranked(image->type->element),
               NO_ATTRS);
}

PATTERN(legalize_conv) {
  bool is_depthwise = op->id == OP_TF_DepthwiseConv2dNative;
  OpId id = is_depthwise ? OP_TFL_depthwise_conv_2d : OP_TFL_conv_2d;
  Value *image = op_operand(op, 0), *filter = op_operand(op, 1);
  NamedAttrs attrs;
  if (!has_dtype(image, DT_F32) || tf_is_channels_first(op) || !has_rank(filter, 4) ||
      !has_static_shape(filter) || !translate_window(scratch, op, id, 2, &attrs))
    return false;
  const int64_t *dims = filter->type->dims.items;
  int64_t channels = type_dim(image->type, 3),
          outputs = is_depthwise ? dim_multiply(dims[2], dims[3]) : dims[3];
  if (outputs == DYNAMIC) return false;
  // Quantization must know the groups, which the number of channels tells.
  if (!is_depthwise && (!dims[2] || channels == DYNAMIC || channels % dims[2])) return false;
  if (is_depthwise)
    vec_push(scratch, &attrs, (NamedAttr){"depth_multiplier", attr_i32(op->context, dims[3])});

  image = padded_image(builder, op, scratch);
  Ints layout = is_depthwise ? INTS(1, dims[0], dims[1], outputs) : INTS(3, 0, 1, 2);
  Value *bias =
      arith_constant(builder, attr_splat_float(type_with_dims(image->type, INTS(outputs)), 0));
  filter = apply(builder, is_depthwise ? OP_TF_Reshape : OP_TF_Transpose,
                 VALUES(filter, tfl_i32_vector(builder, layout)));
  return op_replace_with(
      op, build(builder, id, VALUES(image, filter, bias), result_type(op, 0), attrs));
}

#include "convert/tf_to_tfl/windows.rules.inc"
