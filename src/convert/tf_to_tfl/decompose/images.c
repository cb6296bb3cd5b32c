// Image ops that LiteRT lacks.

#include "convert/tf_to_tfl/decompose/windows.h"
#include "convert/tf_to_tfl/patterns.h"
#include "dialects/tf/data_format.h"
#include "passes/tf/layout.h"

PATTERN(put_channels_last) {
  LayoutImages images = layout_images(op);
  if (!images.operands || !tf_is_channels_first(op)) return false;
  Ints order = layout_switching_order(op);
  for (int i = 0; i < op->operands.count; i++)
    if (images.operands >> i & 1)
      op_set_operand(op, i, tf_transpose(builder, op_operand(op, i), DT_I32, order));
  layout_switch_attrs(scratch, op);
  Builder after = builder_after(op);
  Value *back = tfl_i32_vector(&after, inverse_permutation(scratch, order));
  FOR_EACH(result, op->results)
    if (images.results >> result->index & 1) layout_transpose_result(scratch, &after, result, back);
  return true;
}

// Replaces `axis` by two: the window's position, and the position within the window.
static Value *gather_windows(Builder *builder, Arena *arena, Value *image, int axis,
                             const WindowAxis *window) {
  Ints indices = {0};
  for (int64_t position = 0; position < window->output; position++)
    for (int64_t tap = 0; tap < window->size; tap++)
      vec_push(arena, &indices, position * window->stride + tap * window->dilation);
  Type type =
      type_tensor(type_of_dtype(builder->context, DT_I32), INTS(window->output, window->size));
  Value *table = arith_constant(builder, attr_dense_ints(type, indices));
  return apply(builder, OP_TF_GatherV2, VALUES(image, table, tfl_i32(builder, axis)));
}

bool resolve_image_windows(Arena *arena, const Op *op, Type image, Ints size, WindowAxis axes[2]) {
  Ints strides = op_ints(arena, op, "strides"), pads = op_ints(arena, op, "explicit_paddings");
  Ints dilations = op_ints(arena, op, attr_decl(op->info, "rates") ? "rates" : "dilations");
  if (image->rank != 4 || dims_product(SUBLIST(image->dims, 1, 3)) == DYNAMIC ||
      strides.count != 4 || tf_is_channels_first(op))
    return false;
  for (int i = 0; i < 2; i++) {
    axes[i] = (WindowAxis){type_dim(image, 1 + i),
                           size.items[i],
                           strides.items[1 + i],
                           .dilation = dilations.count == 4 ? dilations.items[1 + i] : 1,
                           .pad_before = pads.count == 8 ? pads.items[2 + 2 * i] : 0,
                           .pad_after = pads.count == 8 ? pads.items[3 + 2 * i] : 0};
    padding_from_name(op_string(op, "padding"), &axes[i].padding);
    if (!window_axis_resolve(&axes[i], &(Error){0})) return false;
    int64_t taps = dim_multiply(axes[i].output, axes[i].size);
    if (taps < 0 || taps > MAX_LISTED_ELEMENTS) return false;
  }
  return true;
}

PATTERN(gather_patches) {
  Value *image = op_operand(op, 0);
  Ints sizes = op_ints(scratch, op, "ksizes");
  WindowAxis axes[2];
  if (!resolve_image_windows(scratch, op, image->type, SUBLIST(sizes, 1, 2), axes)) return false;
  Ints pads = INTS(0, 0, axes[0].pad_before, axes[0].pad_after, axes[1].pad_before,
                   axes[1].pad_after, 0, 0);
  Attr pairs = attr_dense_ints(type_tensor(type_of_dtype(op->context, DT_I32), INTS(4, 2)), pads);
  if (!dense_is_all(pairs, 0))
    image = apply(builder, OP_TF_Pad, VALUES(image, arith_constant(builder, pairs)));
  Value *windows = gather_windows(
      builder, scratch, gather_windows(builder, scratch, image, 2, &axes[1]), 1, &axes[0]);
  int64_t depth = dims_product(INTS(axes[0].size, axes[1].size, type_dim(image->type, 3)));
  Value *patches = tf_transpose(builder, windows, DT_I32, INTS(0, 1, 3, 2, 4, 5));
  return replace_with_new(op, tf_reshape(builder, patches, DT_I32,
                                         INTS(DYNAMIC, axes[0].output, axes[1].output, depth)));
}

// Resizing is linear, and treats each axis alone. So what the op makes of an identity matrix, laid
// out as a column of pixels, is the [to, from] matrix that resizes an axis.
static Attr resizing_matrix(const Op *op, Arena *arena, int64_t from, int64_t to) {
  Context *context = op->context;
  if (from < 1 || to < 1 || from > MAX_LISTED_ELEMENTS / max_int(from, to) * 16 ||
      !context->registry->evaluate)
    return NULL;
  float *identity = NEW_ARRAY(arena, float, from *from);
  for (int64_t i = 0; i < from; i++) identity[i * from + i] = 1;
  Type f32 = type_of_dtype(context, DT_F32);
  Attrs operands = ATTR_LIST(attr_dense(type_tensor(f32, INTS(1, from, 1, from)), identity),
                             attr_int_vector(context, DT_I32, INTS(to, 1)));
  Op *probe = op_clone(op, NULL);
  value_set_type(op_result(probe, 0), type_unranked(f32));
  Attr matrix = NULL;
  bool is_known =
      context->registry->evaluate(probe, operands, to * from * (int64_t)sizeof(float), &matrix);
  op_erase(probe);
  return is_known ? dense_reshape(matrix, type_tensor(f32, INTS(to, from))) : NULL;
}

// Along axis 2 of an image.
static Value *resized(Builder *builder, Value *image, Attr matrix) {
  return apply(builder, OP_TF_BatchMatMulV2, VALUES(arith_constant(builder, matrix), image));
}

PATTERN(resize_by_matrices) {
  Value *image = op_operand(op, 0);
  Ints size;
  if (!has_rank(image, 4) || !value_ints(scratch, op_operand(op, 1), &size) || size.count != 2)
    return false;
  Attr rows = resizing_matrix(op, scratch, type_dim(image->type, 1), size.items[0]);
  Attr columns = resizing_matrix(op, scratch, type_dim(image->type, 2), size.items[1]);
  if (!rows || !columns) return false;
  Ints swap = INTS(0, 2, 1, 3);
  image = tf_transpose(builder, resized(builder, tf_cast_elements(builder, image, DT_F32), columns),
                       DT_I32, swap);
  return replace_with_new(op, tf_transpose(builder, resized(builder, image, rows), DT_I32, swap));
}

// With the window's two axes from `first`, or with that one and a width of 1.
static Value *pooled(Builder *builder, Arena *arena, const Op *op, Value *image, int first,
                     bool is_column) {
  Context *context = op->context;
  Ints sizes = op_ints(arena, op, "ksize"), strides = op_ints(arena, op, "strides");
  Attr window = attr_int_array(
      context, INTS(1, sizes.items[first], is_column ? 1 : sizes.items[first + 1], 1));
  Attr steps = attr_int_array(
      context, INTS(1, strides.items[first], is_column ? 1 : strides.items[first + 1], 1));
  return build(builder, op->id == OP_TF_MaxPool3D ? OP_TF_MaxPool : OP_TF_AvgPool, VALUES(image),
               NULL,
               ATTRS({"ksize", window}, {"strides", steps}, {"padding", op_attr(op, "padding")}));
}

// First each slice, and then through the slices.
PATTERN(pool_in_two_steps) {
  Type from = operand_type(op, 0), to = result_type(op, 0);
  if (from->rank != 5 || to->rank != 5 || tf_is_channels_first(op) ||
      dims_product(SUBLIST(from->dims, 1, 4)) == DYNAMIC ||
      dims_product(SUBLIST(to->dims, 1, 4)) == DYNAMIC)
    return false;
  Value *slices = tf_reshape(builder, op_operand(op, 0), DT_I32,
                             dims_splice(scratch, from->dims, 0, 2, INTS(DYNAMIC)));
  Ints stacked =
      INTS(DYNAMIC, type_dim(from, 1), type_dim(to, 2) * type_dim(to, 3), type_dim(to, 4));
  Value *columns =
      tf_reshape(builder, pooled(builder, scratch, op, slices, 2, false), DT_I32, stacked);
  return replace_with_new(
      op, tf_reshape(builder, pooled(builder, scratch, op, columns, 1, true), DT_I32, to->dims));
}

#include "convert/tf_to_tfl/decompose/images.rules.inc"
