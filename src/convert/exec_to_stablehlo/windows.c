// The convolutions, pools and resizes of `exec`, as StableHLO.
#include "convert/exec_to_program/evaluate.h"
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

// Each spatial axis is gathered into one for the windows and one for the places in a window.
PATTERN(patches) {
  Value *x = op_operand(op, 0);
  Type type = result_type(op, 0);
  HloWindow window = window_over(scratch, op, x->type->dims, op_ints(scratch, op, "window"));
  x = hlo_pad_for_window(builder, x, hlo_reshape(builder, op_operand(op, 1), NO_INTS), &window);
  Ints taps = {0};
  for (int i = 1; i < type->rank - 1; i++) {
    Value *starts = EXEC(builder, mul, iota(builder, exec_int(builder, type_dim(type, i))),
                         exec_int(builder, window.strides.items[i]));
    Value *steps = EXEC(builder, mul, iota(builder, exec_int(builder, window.sizes.items[i])),
                        exec_int(builder, window.dilations.items[i]));
    Value *places = EXEC(builder, add, as_column(builder, starts), steps);
    x = EXEC(builder, gather, x, places, exec_int(builder, 2 * i - 1));
    vec_push(scratch, &taps, 2 * i);
  }
  Ints order = dims_splice(scratch, unlisted_axes(scratch, type->rank + taps.count, taps),
                           type->rank - 1, 0, taps);
  x = exec_transpose(builder, x, order);
  return op_replace_with(op, EXEC(builder, reshape, x, exec_ints(builder, type->dims)));
}

// Resizes.

enum { MAX_RESIZE_WEIGHTS = 1 << 28 }; // In bytes: enough for a side of 8,192.

// What the op makes of `lines`, which is [length, count], when it resizes only along the length.
static Value *resize_lines(Builder *builder, const Op *op, Value *lines, int64_t new_length) {
  Value *image = EXEC(builder, expand_dims, EXEC(builder, expand_dims, lines, exec_int(builder, 1)),
                      exec_int(builder, 0));
  image = build(builder, op->id, VALUES(image, exec_ints(builder, INTS(new_length, 1))), NULL,
                op->attrs->entries);
  return EXEC(builder, reshape, image, exec_ints(builder, INTS(new_length, -1)));
}

// The last result of a block that takes nothing. Folding would not make a constant so large.
static Attr compute(Arena *scratch, const Block *block) {
  PtrMap known = {.arena = scratch};
  Attr result = NULL;
  FOR_OPS(op, block) {
    Attrs operands = {0};
    FOR_EACH(operand, op->operands) vec_push(scratch, &operands, map_get(&known, operand));
    result = value_dense(op_result(op, 0));
    if (!result && !exec_evaluate(op, operands, MAX_RESIZE_WEIGHTS, &result)) return NULL;
    map_put(&known, op_result(op, 0), result);
  }
  return result;
}

// A resize is linear, and does each axis by itself. So its weights are what it makes of an identity
// matrix. To pick the nearest, it is enough to resize the positions.
static Attr resize_weights(Arena *scratch, const Op *op, int axis, bool picks) {
  Block *aside = block_create(op->context, NO_TYPES);
  Builder *builder = (Builder[]){builder_at_end(aside, op->loc)};
  Value *places = iota(builder, exec_int(builder, type_dim(operand_type(op, 0), axis)));
  Value *lines = as_column(builder, places);
  if (!picks) lines = as_type_of(builder, EXEC(builder, equal, lines, places), op_result(op, 0));
  resize_lines(builder, op, lines, type_dim(result_type(op, 0), axis));
  return compute(scratch, aside);
}

PATTERN(resize) {
  bool picks = op->id == OP_EXEC_resize && str_is(op_string(op, "method"), "nearest");
  Attr weights[] = {resize_weights(scratch, op, 1, picks), resize_weights(scratch, op, 2, picks)};
  if (!weights[0] || !weights[1]) return false;
  Value *x = as_type_of(builder, op_operand(op, 0), op_result(op, 0));
  for (int axis = 1; axis <= 2; axis++) {
    Value *each = exec_const(builder, weights[axis - 1]);
    Attr equation = attr_string(op->context, axis == 1 ? "bhwc,nh->bnwc" : "bhwc,nw->bhnc");
    x = picks
            ? EXEC(builder, gather, x, flattened(builder, as_i64(builder, each)),
                   exec_int(builder, axis))
            : build(builder, OP_EXEC_einsum, VALUES(x, each), NULL, ATTRS({"equation", equation}));
  }
  return op_replace_with(op, x);
}

#include "convert/exec_to_stablehlo/windows.rules.inc"
