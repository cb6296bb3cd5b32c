// Tuned convolution with weights that are not constant, transposed convolution, pooling and
// resizing.
#include "kernels/bytes.h"
#include "kernels/conv.h"
#include "kernels/pooling.h"
#include "runtime/reference/window.h"
#include "runtime/tuned/tuned.h"

bool resolve_windows(const Param *params, int first, int64_t height, int64_t width,
                     ImageShape input, ImageShape *output, Sliding *y, Sliding *x, Error *error) {
  for (int i = 0; i < 2; i++) {
    WindowAxis axis;
    if (!resolve_window_axis(params, first + i, i ? input.width : input.height, i ? width : height,
                             &axis, error))
      return false;
    // Below this, the kernels' offsets cannot overflow.
    if (max_int(max_int(axis.stride, axis.dilation), max_int(axis.pad_before, axis.pad_after)) >
        1 << 20)
      return fail(error, "a stride, dilation or padding is above %d", 1 << 20);
    *(i ? &output->width : &output->height) = axis.output;
    *(i ? x : y) = (Sliding){axis.stride, axis.dilation, axis.pad_before};
  }
  return true;
}

static bool is_f32_image(const Tensor *tensor) {
  return is_f32(tensor) && tensor->shape.rank == 4 && tensor_count(tensor) > 0;
}

// The scratch starts with the packed filter, unless that is ready.
typedef struct {
  ConvF32 conv;
  FilterSource source;
  size_t packed_size;
} Conv;

static void conv_step(Call *call) {
  Conv *state = call->state;
  state->source.data = call->in[1]->data;
  if (state->packed_size)
    state->conv.filter = filter_pack(call->cpu, &state->source, call->scratch);
  state->conv.input = call->in[0]->data;
  state->conv.output = call->out[0]->data;
  conv_f32(call->cpu, &state->conv,
           call->scratch ? (char *)call->scratch + state->packed_size : NULL);
}

// `image` is the input of the forward convolution, whose parameters the op has.
static void take_conv(Call *call, Conv state, ImageShape image) {
  ConvF32 *conv = &state.conv;
  FilterShape shape = conv->filter.shape = state.source.shape;
  conv->input_shape = image_of(dims_of(call->in[0]));
  conv->output_shape = image_of(dims_of(call->out[0]));
  if (!resolve_windows(call->params, 0, shape.height, shape.width, image, &(ImageShape){0},
                       &conv->y, &conv->x, &(Error){0}))
    return;
  if (call->prepared)
    conv->filter = *(const Filter *)call->prepared;
  else
    state.packed_size = round_up((int64_t)filter_packed_size(call->cpu, shape, FILTER_DIRECT), 64);
  call->operations = conv_operations(conv->output_shape, shape);
  if (conv->transposed) call->operations /= (double)(conv->y.stride * conv->x.stride);
  call_step(call, conv_step, KEEP(call, state),
            state.packed_size + conv_f32_scratch(call->cpu, conv));
}

static void plan_conv(Call *call) {
  if (!is_f32_image(call->in[0]) || !is_f32_image(call->in[1])) return;
  const int64_t *dims = call->in[1]->shape.dims;
  ImageShape image = image_of(dims_of(call->in[0]));
  int64_t inputs = param_bool(call->params, "depthwise") ? 1 : dims[2];
  FilterShape shape = {dims[0], dims[1], inputs, call->out[0]->shape.dims[3],
                       image.channels / inputs};
  take_conv(call, (Conv){.source = filter_hwio(shape, NULL)}, image);
}

// For a convolution of one group, and a depthwise one with a multiplier of 1.
static FilterSource transposed_source(const Param *params, const int64_t *dims) {
  int64_t groups = param_bool(params, "depthwise") ? dims[2] : 1;
  return filter_hwoi((FilterShape){dims[0], dims[1], dims[3], dims[2], groups}, NULL);
}

static const void *prepare_conv_input_grad(Call *call) {
  const Tensor *filter = call->in[1];
  if (!filter->data || !is_f32_image(filter)) return NULL;
  FilterSource source = transposed_source(call->params, filter->shape.dims);
  source.data = filter->data;
  Filter packed = packed_filter(call, source);
  return KEEP(call, packed);
}

static void plan_conv_input_grad(Call *call) {
  if (!is_f32_image(call->in[0]) || !is_f32_image(call->in[1])) return;
  FilterSource source = transposed_source(call->params, call->in[1]->shape.dims);
  ImageShape image = image_of(dims_of(call->out[0]));
  if (image.channels == source.shape.outputs &&
      (source.shape.groups == 1 || source.shape.inputs == 1))
    take_conv(call, (Conv){.conv.transposed = true, .source = source}, image);
}

static void pool_step(Call *call) {
  PoolingF32 *pooling = call->state;
  pooling->input = call->in[0]->data;
  pooling->output = call->out[0]->data;
  TUNED(call->cpu, pooling)(call->cpu, pooling);
}

// Whether the pool's windows leave that axis as it is.
static bool skips_axis(Call *call, int index) {
  WindowAxis axis;
  return resolve_window_axis(call->params, index, call->in[0]->shape.dims[index],
                             param_ints(call->params, "window").items[index], &axis, &(Error){0}) &&
         axis.size == 1 && axis.stride == 1 && axis.output == axis.input;
}

static void byte_pool_step(Call *call) {
  const PoolingF32 *like = call->state;
  TUNED(call->cpu, byte_pooling)
  (call->cpu, &(BytePooling){like->input_shape, like->output_shape, like->window_height,
                             like->window_width, like->y, like->x, call->in[0]->dtype == DT_U8,
                             call->in[0]->data, call->out[0]->data});
}

static void plan_pool(Call *call) {
  bool is_max = param_is(call->params, "combiner", "max");
  const Tensor *x = call->in[0];
  bool on_bytes = is_max && is_bytes(x) && x->shape.rank == 4 && tensor_count(x) > 0;
  if (!(on_bytes || is_f32_image(x)) || (!is_max && !param_is(call->params, "combiner", "mean")) ||
      !skips_axis(call, 0) || !skips_axis(call, 3))
    return;
  Ints window = param_ints(call->params, "window");
  PoolingF32 pooling = {.kind = is_max ? POOLING_MAX : POOLING_AVERAGE,
                        .input_shape = image_of(dims_of(call->in[0])),
                        .output_shape = image_of(dims_of(call->out[0])),
                        .window_height = window.items[1],
                        .window_width = window.items[2],
                        .saturates = param_bool(call->params, "saturate"),
                        .skips_nan = param_bool(call->params, "skips_nan")};
  if (resolve_windows(call->params, 1, window.items[1], window.items[2], pooling.input_shape,
                      &(ImageShape){0}, &pooling.y, &pooling.x, &(Error){0}))
    call_step(call, on_bytes ? byte_pool_step : pool_step, KEEP(call, pooling), 0);
}

static void resize_step(Call *call) {
  BilinearF32 *resize = call->state;
  resize->input = call->in[0]->data;
  resize->output = call->out[0]->data;
  TUNED(call->cpu, bilinear)(call->cpu, resize);
}

static void plan_resize(Call *call) {
  if (!is_f32_image(call->in[0]) || !param_is(call->params, "method", "bilinear")) return;
  BilinearF32 resize = {.input_shape = image_of(dims_of(call->in[0])),
                        .output_shape = image_of(dims_of(call->out[0])),
                        .align_corners = param_bool(call->params, "align_corners"),
                        .half_pixel_centers = param_bool(call->params, "half_pixel_centers")};
  call_step(call, resize_step, KEEP(call, resize), 0);
}

const Kernel tuned_image_kernels[] = {
    {"exec.conv", .plan = plan_conv},
    {"exec.conv_input_grad", .plan = plan_conv_input_grad, prepare_conv_input_grad},
    {"exec.pool", .plan = plan_pool},
    {"exec.resize", .plan = plan_resize},
    {0},
};
