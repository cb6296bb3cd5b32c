// Lowers convolutions, pools and resizes, onto images whose channels come last.
#include "convert/to_exec/patterns.h"

// A list with `width` numbers for each axis, in the order of channels last. With `is_spatial` the
// batch and the channels are left out if they hold `plain`, as they must; if not, the kernel finds
// the list too long.
static Attr axis_list(const Op *op, const char *name, int width, bool is_spatial, int64_t plain) {
  Arena *arena = op->context->arena;
  Ints list = op_ints(arena, op, name);
  if (list.count < 2 * width) return list.count ? op_attr(op, name) : NULL;
  if (tf_is_channels_first(op))
    list = dims_concat(arena, dims_splice(arena, list, width, width, NO_INTS),
                       SUBLIST(list, width, width));
  for (int i = 0; i < width; i++)
    is_spatial &= list.items[i] == plain && list.items[list.count - 1 - i] == plain;
  return attr_int_array(op->context,
                        is_spatial ? SUBLIST(list, width, list.count - 2 * width) : list);
}

static Value *slid(Builder *builder, const Op *op, OpId id, Values operands, NamedAttrs attrs) {
  bool is_spatial = !op_has_attr(op, "ksize");
  Attr strides = axis_list(op, "strides", 1, is_spatial, 1);
  vec_extend(op->context->arena, &attrs,
             ATTRS({"strides", strides ? strides : op_attr(op, "strides")},
                   {"dilations", axis_list(op, "dilations", 1, is_spatial, 1)},
                   {"padding", op_attr(op, "padding")},
                   {"pads", axis_list(op, "explicit_paddings", 2, is_spatial, 0)}));
  return build(builder, id, operands, NULL, attrs);
}

static Value *convolved(Builder *builder, const Op *op, OpId id, Values operands) {
  bool is_depthwise = str_starts_with(str(op_name(op)), "tf.Depthwise");
  return slid(builder, op, id, operands,
              ATTRS({"depthwise", is_depthwise ? attr_bool(op->context, true) : NULL}));
}

static Value *pooled(Builder *builder, const Op *op, OpId id, Values operands,
                     const char *combiner) {
  return slid(builder, op, id, operands,
              ATTRS({"window", axis_list(op, "ksize", 1, false, 1)},
                    {"combiner", combiner ? attr_string(op->context, combiner) : NULL},
                    {"skips_nan", op->id == OP_TF_MaxPool && has_dtype(op_operand(op, 0), DT_F32)
                                      ? attr_bool(op->context, true)
                                      : NULL}));
}

static Value *largest_places(Builder *builder, const Op *op, Value *x) {
  return pooled(builder, op, OP_EXEC_pool_arg_max, VALUES(x), NULL);
}

// The sizes may be those of the spatial axes alone.
static Value *input_shape(Builder *builder, const Op *op, Value *sizes, Value *filter, Value *dy) {
  if (type_dim(sizes->type, 0) != 2) return shape_channels_last(builder, op, sizes);
  Value *batch = exec_dim(builder, dy, 0);
  return exec_join(builder, VALUES(batch, sizes, exec_dim(builder, filter, -2)));
}

// What the op's places leave out of an offset in the whole batch.
static Value *image_starts(Builder *builder, const Op *op, Value *x) {
  if (op_bool(op, "include_batch_in_index")) return exec_int(builder, 0);
  Value *size = exec_reduce_all(builder, exec_items(builder, EXEC(builder, shape, x), 1, 4), "mul");
  Value *starts = EXEC(builder, mul, exec_iota(builder, exec_dim(builder, x, 0)), size);
  return EXEC(builder, reshape, starts, exec_ints(builder, INTS(-1, 1, 1, 1)));
}

// [batch, rows, columns, taps, channels]: what each tap of a dilation's filter meets in `x`.
static Value *dilation_taps(Builder *builder, const Op *op, Value *x, double padding) {
  Ints filter = operand_type(op, 1)->dims;
  Attr window = attr_int_array(op->context, INTS(1, filter.items[0], filter.items[1], 1));
  Value *patches =
      build(builder, OP_EXEC_patches, VALUES(x, number(builder, x, padding)), NULL,
            ATTRS({"window", window}, {"strides", op_attr(op, "strides")},
                  {"padding", op_attr(op, "padding")}, {"dilations", op_attr(op, "rates")}));
  Value *outer = exec_items(builder, EXEC(builder, shape, patches), 0, 3);
  Value *inner =
      exec_ints(builder, INTS(dim_multiply(filter.items[0], filter.items[1]), filter.items[2]));
  return EXEC(builder, reshape, patches, exec_join(builder, VALUES(outer, inner)));
}

static Value *dilation_terms(Builder *builder, const Op *op) {
  Value *taps = dilation_taps(builder, op, op_operand(op, 0), -INFINITY);
  return EXEC(builder, add, taps, exec_merge_axes(builder, op_operand(op, 1), 0, 2));
}

static Attr as_list(Arena *scratch, Attr dense) {
  Ints values = {0};
  dense_ints(scratch, dense, &values);
  return attr_int_array(dense->context, values);
}

#include "convert/tf_to_exec/windows.rules.inc"
