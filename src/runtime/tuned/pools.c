// Pools in any rank and type, their gradients, and patches. An f32 or byte image of two dimensions
// has a kernel of its own, unless it has few channels. Any other pool is a reduction over the taps
// of its windows (windows.h). Windows that are large or overlap are reduced along one axis at a
// time.
#include <float.h>

#include "kernels/bytes.h"
#include "kernels/geometry.h"
#include "kernels/routines.h"
#include "runtime/nested.h"
#include "runtime/reference/arithmetic.h"
#include "runtime/tuned/loops.h"
#include "runtime/tuned/tuned.h"
#include "runtime/tuned/windows.h"

static void image_pool_step(Call *call) {
  PoolingF32 *pooling = call->state;
  pooling->input = call->in[0]->data;
  pooling->output = call->out[0]->data;
  TUNED(call->cpu, pooling)(call->cpu, pooling);
}

static void byte_pool_step(Call *call) {
  const PoolingF32 *like = call->state;
  TUNED(call->cpu, byte_pooling)
  (call->cpu, &(BytePooling){like->input_shape, like->output_shape, like->window_height,
                             like->window_width, like->y, like->x, call->in[0]->dtype == DT_U8,
                             call->in[0]->data, call->out[0]->data});
}

static bool plan_image_pool(Call *call, const Windows *windows) {
  bool is_max = param_is(call->params, "combiner", "max");
  const Tensor *x = call->in[0];
  bool on_bytes = is_max && is_bytes(x);
  if (!(on_bytes || is_f32(x)) || (!is_max && !param_is(call->params, "combiner", "mean")) ||
      windows->rank != 4 || !is_plain_axis(&windows->axes[0]) || !is_plain_axis(&windows->axes[3]))
    return false;
  PoolingF32 pooling = {.kind = is_max ? POOLING_MAX : POOLING_AVERAGE,
                        .input_shape = image_of(dims_of(x)),
                        .output_shape = image_of(dims_of(call->out[0])),
                        .window_height = windows->axes[1].size,
                        .window_width = windows->axes[2].size,
                        .saturates = param_bool(call->params, "saturate"),
                        .skips_nan = param_bool(call->params, "skips_nan")};
  if (!resolve_windows(call->params, 1, pooling.window_height, pooling.window_width,
                       pooling.input_shape, &(ImageShape){0}, &pooling.y, &pooling.x, &(Error){0}))
    return false;
  call_step(call, on_bytes ? byte_pool_step : image_pool_step, KEEP(call, pooling), 0);
  return true;
}

// How many taps of each window lie inside the input, as a tensor that broadcasts to the result.
static Tensor count_taps(Call *call, const Windows *windows, DType dtype) {
  Tensor counts = {DT_F64, {.rank = windows->rank}, &(double){1}};
  for (int i = 0; i < windows->rank; i++) counts.shape.dims[i] = 1;
  for (int i = 0; i < windows->rank; i++) {
    const WindowAxis *axis = &windows->axes[i];
    if (is_plain_axis(axis)) continue;
    Tensor own = {DT_F64, {.rank = windows->rank - i}, BUFFER(call, double, axis->output)};
    for (int k = 1; k < own.shape.rank; k++) own.shape.dims[k] = 1;
    own.shape.dims[0] = 1;
    Sliding sliding = {axis->stride, axis->dilation, axis->pad_before};
    for (int64_t k = 0; k < axis->output; k++) {
      ((double *)own.data)[k] = (double)span_size(taps_inside(sliding, k, axis->size, axis->input));
      if (((double *)own.data)[k] != *(double *)own.data) own.shape.dims[0] = axis->output;
    }
    counts = call_op(call, "exec.mul", NULL, TENSORS(counts, own), DT_F64, NULL);
  }
  if (dtype_is_integer(dtype)) // The mean of no integers is 0.
    counts = call_op(call, "exec.max", NULL, TENSORS(counts, {DT_F64, .data = &(double){1}}),
                     DT_F64, NULL);
  return call_op(call, "exec.cast", NULL, TENSORS(counts), dtype, NULL);
}

// `result` may have a wider type than `x`. A mean is left as a sum.
static void reduce_windows(Call *call, const Tensor *x, const Windows *windows, Tensor result) {
  const Param *params = call->params;
  Combiner combiner = call_named_combiner(call, x->dtype);
  Number filler;
  store_number(&(Tensor){x->dtype, .data = &filler}, 0, combiner_identity(&combiner));
  WindowView view = view_windows(call, x, windows, &filler);
  Nest nest = {.views = {{.array = 0, x->dtype}}};
  for (int i = 0; i < windows->rank; i++)
    NEST_ADD(&nest, windows->axes[i].size, true, view.tap_strides[i]);
  for (int i = 0; i < windows->rank; i++)
    NEST_ADD(&nest, windows->axes[i].output, false, view.output_strides[i]);

  Loop *loop = call_loop(call, &nest.shape);
  int value = loop_load(loop, nest.views[0]);
  if (result.dtype != x->dtype) value = loop_cast(loop, value, result.dtype);
  if (is_f32(x) && param_bool(params, "skips_nan") && param_is(params, "combiner", "max")) {
    int lowest = loop_constant(loop, DT_F32, -FLT_MAX);
    int choices[] = {loop_apply(loop, "less", (int[]){lowest, value}, 2), value, lowest};
    value = loop_apply(loop, "select", choices, 3);
  }
  bool is_mean = param_is(params, "combiner", "mean");
  loop_reduce(loop, value, is_mean ? "add" : param_string(params, "combiner").data, nest.is_reduced,
              (View){.array = 1, result.dtype});
  run_loop(call, loop, (void *[]){view.image.data, result.data});
}

// Whether a pass for each axis, from the first to the last, reads much less than one pass does.
static bool separates(const Call *call, const Windows *windows) {
  enum { TAPS_FOR_A_PASS = 2 };
  double count = (double)tensor_count(call->in[0]), taps = 1, cost = 0;
  for (const WindowAxis *axis = windows->axes; axis < windows->axes + windows->rank; axis++) {
    if (is_plain_axis(axis)) continue;
    count *= (double)axis->output / (double)axis->input, taps *= (double)axis->size;
    cost += count * ((double)axis->size + TAPS_FOR_A_PASS);
  }
  // Unless it is over an image, one pass takes a padded copy.
  double copying = windows->rank == 4 ? 0 : TAPS_FOR_A_PASS * (double)tensor_count(call->in[0]);
  return is_f32(call->in[0]) && cost && cost < count * taps + copying;
}

// The axes after `index` serve as the channels, if they are enough. That needs no padded copy.
static bool pool_as_image(Call *call, const Tensor *x, const WindowAxis *axis, int index,
                          float *result) {
  enum { MIN_CHANNELS = 16, MAX_TAPS = 1000 };
  bool is_max = param_is(call->params, "combiner", "max");
  int64_t rows = shape_product(&x->shape, 0, index),
          channels = shape_product(&x->shape, index + 1, x->shape.rank);
  if (channels < MIN_CHANNELS || axis->size > MAX_TAPS ||
      !(is_max || param_is(call->params, "combiner", "mean")))
    return false;
  PoolingF32 pooling = {.kind = is_max ? POOLING_MAX : POOLING_SUM,
                        .input_shape = {rows, axis->input, 1, channels},
                        .output_shape = {rows, axis->output, 1, channels},
                        .window_height = axis->size,
                        .window_width = 1,
                        .y = {axis->stride, axis->dilation, axis->pad_before},
                        .x = {1, 1, 0},
                        .skips_nan = param_bool(call->params, "skips_nan"),
                        .input = x->data,
                        .output = result};
  TUNED(call->cpu, pooling)(call->cpu, &pooling);
  return true;
}

static void reduce_axis_by_axis(Call *call, const Windows *windows) {
  Tensor x = *call->in[0];
  int last = windows->rank - 1;
  while (is_plain_axis(&windows->axes[last])) last--;
  for (int axis = 0; axis <= last; axis++) {
    if (is_plain_axis(&windows->axes[axis])) continue;
    Windows own = {.rank = windows->rank};
    for (int i = 0; i < own.rank; i++)
      own.axes[i] = i == axis ? windows->axes[i] : plain_axis(x.shape.dims[i]);
    Tensor result = x;
    result.shape.dims[axis] = own.axes[axis].output;
    result.data = axis == last ? call->out[0]->data : call_buffer(call, 1, tensor_size(&result));
    if (!pool_as_image(call, &x, &own.axes[axis], axis, result.data))
      reduce_windows(call, &x, &own, result);
    x = result;
  }
}

static void pool_step(Call *call) {
  const Windows *windows = call->state;
  const Tensor *x = call->in[0];
  const Param *params = call->params;
  bool is_mean = param_is(params, "combiner", "mean");
  Tensor result = *call->out[0];
  if (is_mean && dtype_size(x->dtype) < 8 && !is_f32(x)) {
    result.dtype = is_half(x->dtype) ? DT_F32 : dtype_is_integer(x->dtype) ? DT_I64 : x->dtype;
    result.data = call_buffer(call, 1, tensor_size(&result));
  }
  if (separates(call, windows))
    reduce_axis_by_axis(call, windows);
  else
    reduce_windows(call, x, windows, result);
  if (is_mean)
    call_op(call, "exec.div", NULL, TENSORS(result, count_taps(call, windows, result.dtype)),
            result.dtype, result.data);
  if (result.dtype != x->dtype) call_cast(call, &result, x->dtype, call->out[0]->data);
  if (call_saturates(call))
    call_op(call, "exec.mul", params, TENSORS(result, {DT_F32, .data = &(float){1}}), DT_F32,
            result.data);
}

static void line_sums_step(Call *call) {
  const Windows *windows = call->state;
  const WindowAxis *axis = &windows->axes[windows->rank - 1];
  WindowView view = view_windows(call, call->in[0], windows, &(float){0});
  TUNED(call->cpu, line_sums)
  (call->cpu, &(LineSums){tensor_count(call->out[0]) / axis->output, vec_last(dims_of(&view.image)),
                          axis->output, axis->size, view.image.data, call->out[0]->data});
}

// Sums of neighbouring channels, as in a local response normalisation.
static bool sums_lines(const Call *call, const Windows *windows) {
  if (!windows->rank) return false;
  const WindowAxis *last = &windows->axes[windows->rank - 1];
  for (const WindowAxis *axis = windows->axes; axis < last; axis++)
    if (!is_plain_axis(axis)) return false;
  return is_f32(call->in[0]) && param_is(call->params, "combiner", "add") &&
         !call_saturates(call) && last->stride == 1 && last->dilation == 1 && last->size <= 64;
}

// A small image would not repay the setting up of a loop.
static bool suits_loop(const Call *call, const Windows *windows) {
  enum { FEW_CHANNELS = 4, MIN_COUNT = 8 << 10 };
  const Tensor *x = call->in[0];
  return is_f32(x) && tensor_count(x) >= MIN_COUNT && has_window_view(windows) &&
         (vec_last(dims_of(x)) <= FEW_CHANNELS || separates(call, windows));
}

static void plan_pool(Call *call) {
  DType dtype = call->in[0]->dtype;
  Windows windows = pool_windows(call, call->in[0]);
  if (!tensor_count(call->in[0]) ||
      (!suits_loop(call, &windows) && plan_image_pool(call, &windows)))
    return;
  bool is_mean = param_is(call->params, "combiner", "mean");
  const char *combiner = is_mean ? "div" : param_string(call->params, "combiner").data;
  if (has_window_view(&windows) && find_routine(call->cpu->isa, combiner, arithmetic_dtype(dtype)))
    call_step(call, sums_lines(call, &windows) ? line_sums_step : pool_step, KEEP(call, windows),
              0);
}

// The gradient is divided by the counts, and then spread as that of a depthwise filter of ones.
static void mean_pool_grad_step(Call *call) {
  const Windows *windows = call->state;
  const Tensor *gradient = call->in[0];
  DType dtype = gradient->dtype;
  Tensor shares = call_op(call, "exec.div", NULL,
                          TENSORS(*gradient, count_taps(call, windows, dtype)), dtype, NULL);
  int first = 0, end = windows->rank;
  while (first < end && is_plain_axis(&windows->axes[end - 1])) end--;
  while (first < end && is_plain_axis(&windows->axes[first])) first++;
  int64_t channels = shape_product(&gradient->shape, end, windows->rank);
  Ints input = {0}, output = {0}, taps = {0}, strides = {0}, dilations = {0}, pads = {0};
  vec_push(call->arena, &input, shape_product(&gradient->shape, 0, first));
  vec_push(call->arena, &output, input.items[0]);
  for (const WindowAxis *axis = windows->axes + first; axis < windows->axes + end; axis++) {
    vec_push(call->arena, &input, axis->input);
    vec_push(call->arena, &output, axis->output);
    vec_push(call->arena, &taps, axis->size);
    vec_push(call->arena, &strides, axis->stride);
    vec_push(call->arena, &dilations, axis->dilation);
    vec_extend(call->arena, &pads, INTS(axis->pad_before, axis->pad_after));
  }
  vec_push(call->arena, &input, channels);
  vec_push(call->arena, &output, channels);
  vec_extend(call->arena, &taps, INTS(channels, 1));
  call_check(call, shape_from_dims(output, &shares.shape, call_error(call)));
  Tensor one = call_cast(call, &(Tensor){DT_I32, .data = &(int32_t){1}}, dtype, NULL);
  Tensor ones = call_op(call, "exec.broadcast", NULL, TENSORS(one, list_tensor(taps)), dtype, NULL);
  call_op(call, "exec.conv_input_grad",
          &PARAMS({"depthwise", .integer = true}, {"strides", .ints = strides},
                  {"dilations", .ints = dilations}, {"padding", .text = str("EXPLICIT")},
                  {"pads", .ints = pads}),
          TENSORS(shares, ones, list_tensor(input)), dtype, call->out[0]->data);
}

static void plan_mean_pool_grad(Call *call) {
  DType dtype = call->in[0]->dtype;
  Windows windows = pool_windows(call, call->out[0]);
  if (arithmetic_dtype(dtype) && windows.rank + 2 <= MAX_RANK && has_window_view(&windows))
    call_step(call, is_half(dtype) ? run_widened : mean_pool_grad_step, KEEP(call, windows), 0);
}

typedef struct {
  Windows outer; // The axes before the last one that the window moves along.
  WindowAxis line;
  int64_t channels, most_taps;
  ArgMaxLine run;
  const Tensor *x;
  int64_t *offsets;
  Tap *taps;
} PoolArgMax;

static void arg_max_lines(void *context, int64_t start, int64_t end, int slot) {
  const PoolArgMax *pool = context;
  const WindowAxis *axis = &pool->line;
  Tap *taps = pool->taps + slot * pool->most_taps;
  for (int64_t line = start; line < end; line++) {
    int64_t count = list_taps(&pool->outer, line, taps), *rows = (int64_t *)taps;
    for (int64_t k = 0; k < count; k++) rows[k] = taps[k].input * axis->input * pool->channels;
    pool->run(&(PoolLine){{axis->stride, axis->dilation, axis->pad_before},
                          axis->size,
                          axis->input,
                          axis->output,
                          pool->channels,
                          count,
                          rows,
                          pool->x->data,
                          pool->offsets + line * axis->output * pool->channels});
  }
}

static void pool_arg_max_step(Call *call) {
  PoolArgMax *pool = call->state;
  pool->x = call->in[0], pool->offsets = call->out[0]->data, pool->taps = call->scratch;
  int64_t size = pool->line.output * pool->channels;
  parallel_ranges(call->cpu->pool, tensor_count(call->out[0]) / size,
                  4 * size * pool->most_taps * min_int(pool->line.size, pool->line.input),
                  arg_max_lines, pool);
}

static void plan_pool_arg_max(Call *call) {
  DType dtype = call->in[0]->dtype;
  PoolArgMax pool = {pool_windows(call, call->in[0]), .most_taps = 1};
  if (!arithmetic_dtype(dtype) || !has_window_view(&pool.outer) ||
      tensor_count(call->in[0]) > UINT32_MAX)
    return;
  if (dtype_size(dtype) < 4) call_step(call, run_widened, NULL, 0);
  if (!(pool.run =
            TUNED(call->cpu, arg_max_line)(is_half(dtype) ? dtype : arithmetic_dtype(dtype))))
    return;
  pool.channels = drop_channels(&pool.outer);
  pool.line = pool.outer.rank ? pool.outer.axes[--pool.outer.rank] : plain_axis(1);
  for (int i = 0; i < pool.outer.rank; i++)
    pool.most_taps *= min_int(pool.outer.axes[i].size, pool.outer.axes[i].input);
  call_step(call, pool_arg_max_step, KEEP(call, pool),
            thread_pool_size(call->cpu->pool) * pool.most_taps * sizeof(Tap));
}

static void patches_step(Call *call) {
  const Windows *windows = call->state;
  WindowView view = view_windows(call, call->in[0], windows, call->in[1]->data);
  Nest nest = {0};
  int last = windows->rank - 1;
  for (int i = 0; i < last; i++)
    NEST_ADD(&nest, windows->axes[i].output, false, 0, view.output_strides[i]);
  for (int i = 0; i < last; i++)
    NEST_ADD(&nest, windows->axes[i].size, false, 0, view.tap_strides[i]);
  NEST_ADD(&nest, windows->axes[last].input, false, 0, 1);
  nest.views[0] = dense_view(0, 0, &nest.shape, &nest.shape);
  copy_nest(call, &nest, view.image.dtype, call->out[0]->data, view.image.data);
}

static void plan_patches(Call *call) {
  Windows windows = pool_windows(call, call->in[0]);
  if (has_window_view(&windows)) call_step(call, patches_step, KEEP(call, windows), 0);
}

const Kernel tuned_pool_kernels[] = {
    {"exec.pool", .plan = plan_pool},
    {"exec.mean_pool_grad", .plan = plan_mean_pool_grad},
    {"exec.pool_arg_max", .plan = plan_pool_arg_max},
    {"exec.patches", .plan = plan_patches},
    {0},
};
