// The convolutions and pools of `exec`, as StableHLO.
#include "convert/exec_to_stablehlo/from_exec.h"
#include "runtime/reference/window.h"

// The op's windows of those sizes over those axes, with the padding spelled out.
static HloWindow window_over(Arena *scratch, const Op *op, Ints input, Ints sizes) {
  HloWindow window = {.sizes = sizes, .base_dilations = ints_filled(scratch, sizes.count, 1)};
  Param params = params_of(scratch, op);
  for (int i = 0; i < sizes.count; i++) {
    WindowAxis axis;
    resolve_window_axis(&params, i, input.items[i], sizes.items[i], &axis, &(Error){0});
    vec_push(scratch, &window.strides, axis.stride);
    vec_push(scratch, &window.dilations, axis.dilation);
    vec_push(scratch, &window.low, axis.pad_before);
    vec_push(scratch, &window.high, axis.pad_after);
  }
  return window;
}

static int64_t reach_of(HloWindow window, int axis) {
  return (window.sizes.items[axis] - 1) * window.dilations.items[axis];
}

// The windows that take a gradient of `outputs` back to the `input` of the given ones.
static HloWindow backward_window(Arena *scratch, HloWindow window, Ints input, Ints outputs) {
  HloWindow back = {window.sizes, window.base_dilations, .base_dilations = window.strides,
                    .dilations = window.dilations};
  for (int i = 0; i < input.count; i++) {
    int64_t spread = (outputs.items[i] - 1) * window.strides.items[i] + 1;
    vec_push(scratch, &back.low, reach_of(window, i) - window.low.items[i]);
    vec_push(scratch, &back.high, input.items[i] - spread + window.low.items[i]);
  }
  return back;
}

static Ints image_axes(Type type) { return SUBLIST(type->dims, 1, type->rank - 2); }
static Ints filter_axes(Type type) { return SUBLIST(type->dims, 0, type->rank - 2); }

// A filter as [spatial..., inputs of a group, outputs], whether it is depthwise or not.
static Ints grouped_dims(Arena *scratch, const Op *op, Type filter) {
  if (!op_bool(op, "depthwise")) return filter->dims;
  return dims_concat(scratch, filter_axes(filter),
                     INTS(1, dim_multiply(type_dim(filter, -2), type_dim(filter, -1))));
}

PATTERN(conv) {
  Value *x = op_operand(op, 0), *filter = op_operand(op, 1);
  if (!type_element_count(filter->type)) return false;
  filter = hlo_reshape(builder, filter, grouped_dims(scratch, op, filter->type));
  HloWindow window = window_over(scratch, op, image_axes(x->type), filter_axes(filter->type));
  return op_replace_with(op, in_full_precision(hlo_convolution(
                                 builder, x, filter, plain_conv_axes(scratch, x->type->rank),
                                 window, type_dim(x->type, -1) / type_dim(filter->type, -2), 1)));
}

PATTERN(conv_input_grad) {
  Value *gradient = op_operand(op, 0), *filter = op_operand(op, 1);
  Type type = result_type(op, 0);
  if (!type_element_count(filter->type) || !type_element_count(gradient->type)) return false;
  Ints sizes = filter_axes(filter->type), dims = grouped_dims(scratch, op, filter->type);
  int count = sizes.count;
  int64_t inputs = dims.items[count], groups = type_dim(type, -1) / inputs,
          outputs = vec_last(dims) / groups;
  // Within each group, the inputs and the outputs change places.
  Ints spatial = unlisted_axes(scratch, count, NO_INTS);
  filter = hlo_reshape(builder, filter, dims_concat(scratch, sizes, INTS(inputs, groups, outputs)));
  filter = hlo_transpose(builder, filter,
                         dims_concat(scratch, spatial, INTS(count + 2, count + 1, count)));
  filter =
      hlo_reshape(builder, filter, dims_concat(scratch, sizes, INTS(outputs, groups * inputs)));
  HloWindow window = backward_window(scratch, window_over(scratch, op, image_axes(type), sizes),
                                     image_axes(type), image_axes(gradient->type));
  return op_replace_with(op, in_full_precision(hlo_convolution(
                                 builder, gradient, hlo_reverse(builder, filter, spatial),
                                 plain_conv_axes(scratch, type->rank), window, groups, 1)));
}

// The gradient is the kernel here, and the batch is what is summed over.
PATTERN(conv_filter_grad) {
  Value *gradient = op_operand(op, 0), *x = op_operand(op, 1);
  Type type = result_type(op, 0);
  if (!type_element_count(x->type) || !type_element_count(gradient->type)) return false;
  int last = type->rank - 1;
  HloWindow forward = window_over(scratch, op, image_axes(x->type), filter_axes(type)),
            window = forward;
  window.sizes = image_axes(gradient->type);
  window.strides = forward.dilations;
  window.dilations = forward.strides;
  for (int i = 0; i < window.sizes.count; i++)
    window.high.items[i] = reach_of(forward, i) + reach_of(window, i) + 1 - window.low.items[i] -
                           type_dim(x->type, i + 1);
  Ints spatial = unlisted_axes(scratch, last + 1, INTS(0, last));
  ConvAxes axes = {
      dims_splice(scratch, INTS(last, 0), 1, 0, spatial),
      dims_concat(scratch, spatial, INTS(0, last)),
      dims_splice(scratch, INTS(last - 1, last), 1, 0, unlisted_axes(scratch, last - 1, NO_INTS))};
  int64_t groups = type_dim(x->type, -1) / grouped_dims(scratch, op, type).items[last - 1];
  Value *result = in_full_precision(hlo_convolution(builder, x, gradient, axes, window, 1, groups));
  return op_replace_with(op, hlo_reshape(builder, result, type->dims));
}

// Divides by how much of each window over `input` is no padding.
static Value *divide_by_counts(Builder *builder, Arena *scratch, Value *sums, Ints input,
                               HloWindow window) {
  if (window_is_unpadded(window))
    return hlo_with_number(builder, OP_STABLEHLO_divide, sums, (double)dims_product(window.sizes));
  Ints dims = ints_copy(scratch, input);
  for (int i = 0; i < dims.count; i++)
    if (window.sizes.items[i] == 1 && window.strides.items[i] == 1 &&
        type_dim(sums->type, i) == dims.items[i])
      dims.items[i] = 1;
  Value *ones = hlo_broadcast(builder, hlo_scalar(builder, type_dtype(sums->type), 1), dims);
  Value *counts = hlo_reduce_window(builder, OP_STABLEHLO_add, ones, window);
  return hlo_binary(builder, OP_STABLEHLO_divide, sums,
                    hlo_broadcast(builder, counts, sums->type->dims));
}

PATTERN(pool) {
  Value *x = op_operand(op, 0);
  HloWindow window = window_over(scratch, op, x->type->dims, op_ints(scratch, op, "window"));
  Value *result = hlo_reduce_window(builder, combiner_of(op), x, window);
  if (str_is(op_string(op, "combiner"), "mean"))
    result = divide_by_counts(builder, scratch, result, x->type->dims, window);
  return op_replace_with(op, result);
}

// Each element carries its offset. Padding has the lowest value and the last offset, so it loses.
PATTERN(pool_arg_max) {
  Value *x = op_operand(op, 0);
  Ints dims = x->type->dims;
  HloWindow window = window_over(scratch, op, dims, op_ints(scratch, op, "window"));
  int64_t count = type_element_count(x->type);
  Value *offsets = hlo_reshape(builder, hlo_iota(builder, DT_I64, INTS(count), 0), dims);
  Value *lowest =
      hlo_constant(builder, hlo_identity(op->context, OP_STABLEHLO_maximum, type_dtype(x->type)));
  // This one is only a model for the attributes and the shape.
  Op *largest = hlo_reduce_window(builder, OP_STABLEHLO_maximum, x, window)->op;
  Op *both = build_op(builder, OP_STABLEHLO_reduce_window,
                      VALUES(x, offsets, lowest, hlo_scalar(builder, DT_I64, (double)count)),
                      TYPES(result_type(largest, 0), result_type(op, 0)), largest->attrs->entries);
  Builder body = hlo_open_region(both, 0, VALUES(x, offsets, x, offsets));
  Value **sides = body.block->args.items;
  Value *stays = hlo_select(&body, hlo_compare(&body, "EQ", sides[0], sides[2]),
                            hlo_compare(&body, "LT", sides[1], sides[3]),
                            hlo_compare(&body, "GT", sides[0], sides[2]));
  Value *value = hlo_select(&body, stays, sides[0], sides[2]);
  hlo_return(&body, VALUES(value, hlo_select(&body, stays, sides[1], sides[3])));
  return op_replace_with(op, op_result(both, 1));
}

PATTERN(mean_pool_grad) {
  Value *gradient = op_operand(op, 0);
  Ints input = result_type(op, 0)->dims;
  HloWindow window = window_over(scratch, op, input, op_ints(scratch, op, "window"));
  HloWindow back = backward_window(scratch, window, input, gradient->type->dims);
  gradient = divide_by_counts(builder, scratch, gradient, input, window);
  gradient = hlo_pad_for_window(builder, gradient,
                                hlo_scalar(builder, type_dtype(gradient->type), 0), &back);
  return op_replace_with(op, hlo_reduce_window(builder, OP_STABLEHLO_add, gradient, back));
}

#include "convert/exec_to_stablehlo/windows.rules.inc"
