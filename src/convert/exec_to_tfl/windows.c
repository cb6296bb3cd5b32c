// Convolutions, pools and resizes, as LiteRT's builtins.
#include "convert/exec_to_tfl/patterns.h"

static bool is_explicit(const Op *op) { return str_is(op_string(op, "padding"), "EXPLICIT"); }

// Accepts NULL.
static Attr with_unit_first(Arena *scratch, Attr list) {
  return list ? attr_int_array(list->context,
                               dims_concat(scratch, INTS(1), attr_ints(scratch, list)))
              : NULL;
}

static Value *zero_bias(Builder *builder, const Op *op) {
  Value *result = op_result(op, 0);
  return exec_fill(builder, result, exec_ints(builder, INTS(type_dim(result->type, -1))), 0);
}

// A convolution of kind `id` with the op's windows.
static Value *layer(Builder *builder, Arena *scratch, const Op *op, OpId id, Values operands) {
  Ints strides = op_ints(scratch, op, "strides"), dilations = op_ints(scratch, op, "dilations");
  if (!dilations.count) dilations = ints_filled(scratch, strides.count, 1);
  NamedAttrs attrs = tfl_window_attrs(op->context, scratch, strides,
                                      id == OP_TFL_transpose_conv ? NO_INTS : dilations,
                                      op_string(op, "padding").data);
  Attr multiplier = attr_i32(op->context, type_dim(operand_type(op, 1), -1));
  if (id == OP_TFL_depthwise_conv_2d)
    vec_push(scratch, &attrs, (NamedAttr){"depth_multiplier", multiplier});
  return build(builder, id, operands, result_type(op, 0), attrs);
}

// Over `count` of the op's axes from `first`, which are the height and perhaps the width of `x`.
static Value *pool_2d(Builder *builder, Arena *scratch, const Op *op, Value *x, int first,
                      int count) {
  Ints window =
      dims_concat(scratch, SUBLIST(op_ints(scratch, op, "window"), first, count), INTS(1));
  Ints strides =
      dims_concat(scratch, SUBLIST(op_ints(scratch, op, "strides"), first, count), INTS(1));
  NamedAttrs attrs = tfl_window_attrs(op->context, scratch, SUBLIST(strides, 0, 2), NO_INTS,
                                      op_string(op, "padding").data);
  vec_extend(scratch, &attrs,
             ATTRS({"filter_height", attr_i32(op->context, window.items[0])},
                   {"filter_width", attr_i32(op->context, window.items[1])}));
  bool is_mean = str_is(op_string(op, "combiner"), "mean");
  return build(builder, is_mean ? OP_TFL_average_pool_2d : OP_TFL_max_pool_2d, VALUES(x), NULL,
               attrs);
}

// A volume is pooled in two steps: first each slice, and then through the slices.
PATTERN(pool) {
  Value *x = op_operand(op, 0);
  Str combiner = op_string(op, "combiner");
  if ((!str_is(combiner, "max") && !str_is(combiner, "mean")) || !pools_space_only(op) ||
      is_explicit(op) || !ints_are_all(op_ints(scratch, op, "dilations"), 1))
    return false;
  if (has_rank(x, 4)) return op_replace_with(op, pool_2d(builder, scratch, op, x, 1, 2));
  if (!has_rank(x, 5)) return false;
  Value *slices = pool_2d(builder, scratch, op, exec_merge_axes(builder, x, 0, 2), 2, 2);
  Values area = exec_dims(builder, slices, 1, 3);
  Value *columns = exec_reshape(builder, slices,
                                VALUES(exec_dim(builder, x, 0), exec_dim(builder, x, 1),
                                       exec_product(builder, area), exec_dim(builder, x, 4)));
  return op_replace_with(
      op, exec_regroup_axes(builder, pool_2d(builder, scratch, op, columns, 1, 1), 2, 3, area));
}

#include "convert/exec_to_tfl/windows.rules.inc"
