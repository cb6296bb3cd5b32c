// Pools, patches, resizes and the gradients of windows, in terms of gathers and products.
//
// A tap is one place in a window. Gathering the pixel under each tap of each window gives the
// patches (im2col), and summing by the same table sends their gradients back to the pixels
// (col2im). The batch may be open. The other axes must be static.
#include "convert/from_exec/from_exec.h"
#include "runtime/reference/window.h"

Attr window_list(const Op *op, const char *name, int width, int64_t plain) {
  Arena *arena = op->context->arena;
  Ints list = op_ints(arena, op, name), margin = ints_filled(arena, width, plain);
  if (!list.count) return NULL;
  return attr_int_array(op->context, dims_concat(arena, dims_concat(arena, margin, list), margin));
}

static bool leaves_axis_alone(Arena *scratch, const Op *op, int axis) {
  Ints pads = op_ints(scratch, op, "pads");
  return op_ints(scratch, op, "window").items[axis] == 1 &&
         op_ints(scratch, op, "strides").items[axis] == 1 &&
         (!pads.count || ints_are_all(SUBLIST(pads, 2 * axis, 2), 0));
}

bool pools_space_only(const Op *op) {
  Arena *arena = op->context->arena;
  int rank = op_attr(op, "window")->items.count;
  return rank > 2 && leaves_axis_alone(arena, op, 0) && leaves_axis_alone(arena, op, rank - 1);
}

// Resolves the windows along the axes from `start` up to `end`, and pads `x` for them. NULL if a
// size is open, or there are too many taps to list.
static Value *pad_for_windows(Builder *builder, Arena *scratch, const Op *op, Value *x, int start,
                              int end, Value *padding, WindowAxis *windows) {
  Param params = params_of(scratch, op);
  Ints sizes = op_ints(scratch, op, "window"), pads = ints_filled(scratch, 2 * x->type->rank, 0);
  for (int axis = start; axis < end; axis++) {
    WindowAxis *window = &windows[axis];
    if (!resolve_window_axis(&params, axis, type_dim(x->type, axis), sizes.items[axis], window,
                             &(Error){0}))
      return NULL;
    int64_t count = dim_multiply(window->output, window->size);
    if (count < 0 || count > MAX_LISTED_ELEMENTS) return NULL;
    pads.items[2 * axis] = window->pad_before;
    pads.items[2 * axis + 1] = window->pad_after;
  }
  return ints_are_all(pads, 0) ? x : EXEC(builder, pad, x, exec_ints(builder, pads), padding);
}

// Replaces an axis by two: the windows, and the taps of each.
static Value *gather_windows(Builder *builder, Arena *scratch, Value *x, int axis,
                             WindowAxis window) {
  Ints table = {0};
  for (int64_t i = 0; i < window.output * window.size; i++)
    vec_push(scratch, &table, i / window.size * window.stride + i % window.size * window.dilation);
  Type type =
      type_tensor(type_of_dtype(builder->context, DT_I32), INTS(window.output, window.size));
  Value *places = exec_const(builder, attr_dense_ints(type, table));
  return EXEC(builder, gather, x, places, exec_int(builder, axis));
}

PATTERN(gather_patches) {
  Value *x = op_operand(op, 0), *padding = exec_scalar(builder, op_operand(op, 1));
  if (!is_ranked(x) || !pools_space_only(op)) return false;
  int last = x->type->rank - 1;
  WindowAxis *windows = NEW_ARRAY(scratch, WindowAxis, last);
  if (!(x = pad_for_windows(builder, scratch, op, x, 1, last, padding, windows))) return false;
  Ints taps = {0};
  for (int axis = last - 1; axis > 0; axis--) {
    x = gather_windows(builder, scratch, x, axis, windows[axis]);
    taps = dims_concat(scratch, INTS(2 * axis), taps);
  }
  Ints order = dims_splice(scratch, unlisted_axes(scratch, 2 * last, taps), last, 0, taps);
  return op_replace_with(
      op, exec_merge_axes(builder, exec_transpose(builder, x, order), last, 2 * last));
}

// A mean is a sum, divided by the sum of as many ones.
PATTERN(pool_axis_by_axis) {
  Value *x = op_operand(op, 0), *padding = neutral_element(builder, op);
  if (!is_ranked(x)) return false;
  bool is_mean = str_is(op_string(op, "combiner"), "mean");
  const char *combiner = is_mean ? "add" : op_string(op, "combiner").data;
  Ints dims = ints_copy(scratch, x->type->dims);
  WindowAxis *windows = NEW_ARRAY(scratch, WindowAxis, dims.count);
  for (int axis = 0; axis < dims.count; axis++) {
    if (leaves_axis_alone(scratch, op, axis)) {
      dims.items[axis] = 1;
      continue;
    }
    if (!(x = pad_for_windows(builder, scratch, op, x, axis, axis + 1, padding, windows)))
      return false;
    x = gather_windows(builder, scratch, x, axis, windows[axis]);
    x = exec_reduce(builder, x, exec_int(builder, axis + 1), combiner);
  }
  if (!is_mean) return op_replace_with(op, x);
  Value *ones = exec_fill(builder, x, exec_ints(builder, dims), 1);
  NamedAttrs sum = ATTRS({"combiner", attr_string(op->context, combiner)});
  Value *counts =
      build(builder, op->id, VALUES(ones), NULL, rule_inherit(scratch, op, op->id, sum));
  return op_replace_with(op, EXEC(builder, div, x, counts));
}

// Gradients.

static bool has_static_image(const Value *x) {
  return has_rank_at_least(x, 3) &&
         dims_product(SUBLIST(x->type->dims, 1, x->type->rank - 1)) != DYNAMIC;
}

static bool is_ungrouped(const Value *image, const Value *filter) {
  return has_static_image(image) && has_static_shape(filter) &&
         type_dim(filter->type, -2) == type_dim(image->type, -1);
}

static Ints filter_window(const Value *filter) {
  return SUBLIST(filter->type->dims, 0, filter->type->rank - 2);
}

static Ints pool_window(Arena *scratch, const Op *op) {
  Ints window = op_ints(scratch, op, "window");
  return SUBLIST(window, 1, window.count - 2);
}

static Value *as_matrix(Builder *builder, Value *x) {
  return exec_reshape(builder, x, VALUES(exec_int(builder, -1), exec_dim(builder, x, -1)));
}

// The gradient of a depthwise convolution, as [windows, 1, channels, multiplier].
static Value *by_multiplier(Builder *builder, Value *dy, const Value *filter) {
  Ints dims = INTS(-1, 1, type_dim(filter->type, -2), type_dim(filter->type, -1));
  return EXEC(builder, reshape, dy, exec_ints(builder, dims));
}

// With the strides and the padding of a convolution or a pool, and a window of those spatial sizes.
static Value *patches_of(Builder *builder, const Op *op, Value *x, Ints window, Value *padding) {
  Arena *arena = op->context->arena;
  int width = !op_has_attr(op, "window");
  window = dims_splice(arena, INTS(1, 1), 1, 0, window);
  return build(builder, OP_EXEC_patches, VALUES(x, padding), NULL,
               ATTRS({"window", attr_int_array(op->context, window)},
                     {"strides", window_list(op, "strides", width, 1)},
                     {"dilations", window_list(op, "dilations", width, 1)},
                     {"pads", window_list(op, "pads", 2 * width, 0)},
                     {"padding", op_attr(op, "padding")}));
}

// The number of the pixel under each tap, as [windows, taps, 1] of i32.
static Value *pixel_table(Builder *builder, const Op *op, const Value *image, Ints window,
                          int64_t padding) {
  Ints dims = ints_copy(op->context->arena, image->type->dims);
  dims.items[0] = vec_last(dims) = 1;
  Value *pixels = exec_cast(builder, exec_offsets(builder, exec_ints(builder, dims)), DT_I32);
  pixels = patches_of(builder, op, pixels, window, number(builder, pixels, (double)padding));
  return EXEC(builder, reshape, pixels, exec_ints(builder, INTS(-1, dims_product(window), 1)));
}

// The op's result, from the gradient of each tap.
static Value *summed_by_pixel(Builder *builder, const Op *op, Ints window, Value *taps) {
  Value *image = op_result(op, 0);
  Value *batch = exec_dim(builder, has_static_shape(image) ? image : op_operand(op, 0), 0);
  Value *table = exec_merge_axes(builder, pixel_table(builder, op, image, window, -1), 0, 2);
  Values sizes = exec_dims(builder, image, 1, image->type->rank - 1);
  Value *channels = exec_dim(builder, image, -1), *pixels = exec_product(builder, sizes);
  taps = exec_reshape(builder, taps, VALUES(batch, exec_dim(builder, table, 0), channels));
  Value *zeros = exec_fill(builder, taps, exec_join(builder, VALUES(pixels, batch, channels)), 0);
  Value *sums = exec_scatter(builder, zeros, table, exec_transpose(builder, taps, INTS(1, 0, 2)),
                             "add", "skip_negative");
  return exec_regroup_axes(builder, exec_transpose(builder, sums, INTS(1, 0, 2)), 1, 2, sizes);
}

// Resizes.

// A resize is linear, and does each axis by itself. So its weights along one, [new size, size], are
// what it makes of an identity matrix. To pick the nearest, it is enough to resize the positions.
static Attr resize_weights(Arena *scratch, const Op *op, int axis, bool picks) {
  int64_t size = type_dim(operand_type(op, 0), axis), new_size = type_dim(result_type(op, 0), axis);
  if (size < 1 || new_size < 1) return NULL;
  Builder *builder = (Builder[]){scratch_builder(op)};
  Value *places = exec_iota(builder, exec_int(builder, size));
  Value *image = EXEC(builder, reshape, places, exec_ints(builder, INTS(1, size, 1, 1)));
  if (!picks) image = as_type_of(builder, EXEC(builder, equal, image, places), op_result(op, 0));
  Values operands =
      values_joined(scratch, VALUES(image, exec_ints(builder, INTS(new_size, 1))), NO_VALUES);
  // A scale and a translation. Those for the other axis change nothing.
  for (int i = 2; i < op->operands.count; i++) {
    Attr pair = value_dense(op_operand(op, i));
    if (!pair || dense_count(pair) != 2) return NULL;
    double own[] = {dense_float(pair, axis - 1), i == 2};
    vec_push(scratch, &operands, exec_const(builder, attr_dense_floats(pair->type, own)));
  }
  image = build(builder, op->id, operands, NULL, op->attrs->entries);
  EXEC(builder, reshape, image, exec_ints(builder, picks ? INTS(-1) : INTS(new_size, size)));
  return evaluate_scratch(scratch, builder);
}

PATTERN(resize_by_matrices) {
  bool picks = op->id == OP_EXEC_resize && str_is(op_string(op, "method"), "nearest");
  Attr rows = resize_weights(scratch, op, 1, picks),
       columns = resize_weights(scratch, op, 2, picks);
  if (!rows || !columns) return false;
  Value *x = as_type_of(builder, op_operand(op, 0), op_result(op, 0));
  if (picks) {
    x = EXEC(builder, gather, x, exec_const(builder, rows), exec_int(builder, 1));
    return op_replace_with(
        op, EXEC(builder, gather, x, exec_const(builder, columns), exec_int(builder, 2)));
  }
  x = EXEC(builder, matmul, exec_const(builder, columns), x);
  Value *lines =
      EXEC(builder, matmul, exec_const(builder, rows), exec_merge_axes(builder, x, 2, 4));
  return op_replace_with(op, exec_regroup_axes(builder, lines, 2, 3, exec_dims(builder, x, 2, 4)));
}

#include "convert/from_exec/windows.rules.inc"
