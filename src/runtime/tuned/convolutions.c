// Convolution with weights that are not constant, in any rank and type, and its two gradients.
//
// An f32 image of up to two dimensions takes the kernels of the layers, with the filter packed on
// each call. Any other is a product of the matrix of its windows or, if it is depthwise, a loop
// over them. The filter's gradient is the same product with that matrix transposed. The input's
// gradient is a convolution for each phase of the stride, with those of the taps that reach it.
#include "kernels/conv.h"
#include "kernels/geometry.h"
#include "kernels/matmul.h"
#include "kernels/routines.h"
#include "runtime/nested.h"
#include "runtime/reference/conv.h"
#include "runtime/tuned/loops.h"
#include "runtime/tuned/tuned.h"
#include "runtime/tuned/windows.h"

enum { MAX_STEP = 1 << 20 }; // Below this, the kernels' offsets cannot overflow.

static bool has_small_steps(const WindowAxis *axis) {
  return max_int(max_int(axis->stride, axis->dilation),
                 max_int(axis->pad_before, axis->pad_after)) <= MAX_STEP;
}

static Sliding sliding_of(const WindowAxis *axis) {
  return (Sliding){axis->stride, axis->dilation, axis->pad_before};
}

bool resolve_windows(const Param *params, int first, int64_t height, int64_t width,
                     ImageShape input, ImageShape *output, Sliding *y, Sliding *x, Error *error) {
  for (int i = 0; i < 2; i++) {
    WindowAxis axis;
    if (!resolve_window_axis(params, first + i, i ? input.width : input.height, i ? width : height,
                             &axis, error))
      return false;
    if (!has_small_steps(&axis))
      return fail(error, "a stride, dilation or padding is above %d", MAX_STEP);
    *(i ? &output->width : &output->height) = axis.output;
    *(i ? x : y) = sliding_of(&axis);
  }
  return true;
}

// A convolution of [batch, spatial..., groups * inputs] by [taps..., inputs, groups * outputs].
typedef struct {
  DType dtype;
  Windows windows; // Over all the axes of the image.
  int64_t groups, inputs, outputs;
} Geometry;

static Geometry geometry_of(Call *call) {
  Convolution conv = read_convolution(call);
  Geometry geometry = {call->out[0]->dtype,
                       {.rank = conv.windows.rank + 2},
                       conv.groups,
                       conv.group_inputs,
                       conv.group_outputs};
  WindowAxis *axes = geometry.windows.axes;
  axes[0] = plain_axis(conv.dims[CONV_INPUT].items[0]);
  memcpy(axes + 1, conv.windows.axes, conv.windows.rank * sizeof *axes);
  axes[conv.windows.rank + 1] = plain_axis(vec_last(conv.dims[CONV_INPUT]));
  return geometry;
}

static int64_t tap_count(const Geometry *geometry) {
  int64_t count = 1;
  for (int i = 0; i < geometry->windows.rank; i++) count *= geometry->windows.axes[i].size;
  return count;
}

static int64_t pixel_count(const Geometry *geometry) {
  int64_t count = 1;
  for (int i = 0; i < geometry->windows.rank - 1; i++) count *= geometry->windows.axes[i].output;
  return count;
}

static bool is_f32_image(const Geometry *geometry) {
  bool fits = geometry->dtype == DT_F32 && geometry->windows.rank <= 4;
  for (int i = 0; i < geometry->windows.rank; i++)
    fits &= has_small_steps(&geometry->windows.axes[i]);
  return fits;
}

static ConvF32 as_image_conv(const Geometry *geometry) {
  const WindowAxis *axes = geometry->windows.axes, line = plain_axis(1);
  int rank = geometry->windows.rank;
  const WindowAxis *y = rank == 4 ? &axes[1] : &line, *x = rank > 2 ? &axes[rank - 2] : &line;
  int64_t outputs = geometry->groups * geometry->outputs;
  return (ConvF32){{axes[0].input, y->input, x->input, geometry->groups * geometry->inputs},
                   {axes[0].input, y->output, x->output, outputs},
                   sliding_of(y),
                   sliding_of(x),
                   .filter.shape = {y->size, x->size, geometry->inputs, outputs, geometry->groups}};
}

static void run_image_conv(Call *call, ConvF32 conv, FilterSource source, const void *x, void *y) {
  conv.filter =
      filter_pack(call->cpu, &source,
                  call_buffer(call, 1, filter_packed_size(call->cpu, source.shape, source.form)));
  conv.input = x, conv.output = y;
  conv_f32(call->cpu, &conv, call_buffer(call, 1, conv_f32_scratch(call->cpu, &conv)));
}

static const int64_t zero[2];

// With `is_gradient`, `other` is the gradient of the output, and the result that of the filter.
static void convolve_as_product(Call *call, const Geometry *geometry, const Tensor *x,
                                const void *other, void *result, bool is_gradient) {
  const WindowAxis *axes = geometry->windows.axes;
  WindowView view = view_windows(call, x, &geometry->windows, zero);
  int last = geometry->windows.rank - 2; // Of the spatial axes.
  WindowMatrix windows = {
      {.rank = last + 1}, .run_length = geometry->inputs, .is_transposed = is_gradient};
  Shape taps = {.rank = last + 1};
  for (int i = 0; i <= last; i++) {
    windows.pixels.dims[i] = axes[i].output, windows.pixel_strides[i] = view.output_strides[i];
    taps.dims[i] = axes[i].size;
  }
  if (view.tap_strides[last] == geometry->inputs) windows.run_length *= taps.dims[--taps.rank];
  merge_axes(&windows.pixels, (int64_t *[]){windows.pixel_strides}, 1);
  int64_t *offsets = BUFFER(call, int64_t, shape_count(&taps));
  for (int64_t i = 0; i < shape_count(&taps); i++)
    offsets[i] = strided_offset(&taps, view.tap_strides, i);
  windows.run_offsets = offsets;

  int64_t depth = tap_count(geometry) * geometry->inputs, pixels = pixel_count(geometry);
  MatrixStrides strides = {{geometry->outputs}, geometry->groups * geometry->outputs, 1};
  Matmul matmul = {geometry->dtype,
                   {1, {geometry->groups}},
                   is_gradient ? depth : pixels,
                   is_gradient ? pixels : depth,
                   geometry->outputs,
                   {.batch = {geometry->inputs}},
                   strides,
                   strides,
                   &windows,
                   view.image.data,
                   other,
                   result};
  size_t scratch_size = TUNED(call->cpu, matmul_scratch)(call->cpu, &matmul);
  TUNED(call->cpu, matmul)(call->cpu, &matmul, call_buffer(call, 1, scratch_size));
}

// The operands are as for the product.
static void convolve_as_loop(Call *call, const Geometry *geometry, const Tensor *x,
                             const void *other, void *result, bool is_gradient) {
  const WindowAxis *axes = geometry->windows.axes;
  WindowView view = view_windows(call, x, &geometry->windows, zero);
  Nest nest = {.views = {{.array = 0, geometry->dtype}, {.array = 1, geometry->dtype}}};
  int64_t channels = geometry->groups * geometry->outputs;
  for (int is_output = 0; is_output < 2; is_output++) {
    int64_t stride = (is_output ? pixel_count(geometry) : tap_count(geometry)) * channels;
    for (int i = 0; i < geometry->windows.rank - 1; i++) {
      int64_t size = is_output ? axes[i].output : axes[i].size;
      stride /= size;
      NEST_ADD(&nest, size, is_output == is_gradient,
               (is_output ? view.output_strides : view.tap_strides)[i],
               is_output == is_gradient ? stride : 0);
    }
  }
  NEST_ADD(&nest, geometry->groups, false, 1, geometry->outputs);
  NEST_ADD(&nest, geometry->outputs, false, 0, 1);
  Loop *loop = call_loop(call, &nest.shape);
  int factors[] = {loop_load(loop, nest.views[0]), loop_load(loop, nest.views[1])};
  loop_reduce(loop, loop_apply(loop, "mul", factors, 2), "add", nest.is_reduced,
              (View){.array = 2, geometry->dtype});
  run_loop(call, loop, (void *[]){view.image.data, (void *)other, result});
}

static bool suits_loop(const Geometry *geometry) {
  return geometry->inputs == 1 && geometry->groups > 1 && geometry->outputs < 16;
}

static void convolve(Call *call, const Geometry *geometry, const Tensor *x, const void *filter,
                     void *y) {
  enum { MIN_WINOGRAD_PIXELS = 512 }; // Fewer do not repay transforming the filter.
  if (!is_f32_image(geometry) ||
      (suits_loop(geometry) && geometry->outputs > 1 && has_window_view(&geometry->windows))) {
    (suits_loop(geometry) ? convolve_as_loop : convolve_as_product)(call, geometry, x, filter, y,
                                                                    false);
    return;
  }
  ConvF32 conv = as_image_conv(geometry);
  FilterSource source = filter_hwio(conv.filter.shape, filter);
  if (pixel_count(geometry) >= MIN_WINOGRAD_PIXELS)
    source.form = conv_f32_best_form(&(Cpu){.isa = call->cpu->isa}, &conv);
  run_image_conv(call, conv, source, x->data, y);
}

static void conv_step(Call *call) {
  convolve(call, call->state, call->in[0], call->in[1]->data, call->out[0]->data);
}

static void depthwise_gradient_step(Call *call) {
  const Geometry *geometry = call->state;
  DepthwiseGradient job = {as_image_conv(geometry), .gradient = call->in[0]->data};
  ImageShape out = job.conv.output_shape;
  job.conv.input = call->in[1]->data;
  job.bands = min_int(out.batch * out.height, divide_up(pixel_count(geometry), 1024));
  job.filters = BUFFER(call, float, job.bands *tensor_count(call->out[0]));
  TUNED(call->cpu, depthwise_gradient)(call->cpu, &job);
  call_op(call, "exec.reduce", &PARAMS({"combiner", .text = str("add")}),
          TENSORS({DT_F32, {2, {job.bands, tensor_count(call->out[0])}}, job.filters},
                  list_tensor(INTS(0))),
          DT_F32, call->out[0]->data);
}

static void filter_gradient_step(Call *call) {
  const Geometry *geometry = call->state;
  (suits_loop(geometry) ? convolve_as_loop : convolve_as_product)(
      call, geometry, call->in[1], call->in[0]->data, call->out[0]->data, true);
}

// The input's gradient.

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

// The inputs `phase`, `phase + stride` and so on are reached by the taps from `last_tap` down, in
// steps of `tap_step`. `axis` slides those over the gradient of the output.
typedef struct {
  WindowAxis axis;
  int64_t last_tap, tap_step;
} Phase;

static Phase phase_of(const WindowAxis *forward, int64_t phase) {
  int64_t stride = forward->stride, divisor = common_divisor(stride, forward->dilation);
  Phase result = {.last_tap = forward->size - 1, .tap_step = stride / divisor};
  while (result.last_tap >= 0 &&
         (phase + forward->pad_before - result.last_tap * forward->dilation) % stride)
    result.last_tap--;
  result.axis = (WindowAxis){
      .input = forward->output,
      .size = result.last_tap < 0 ? 0 : result.last_tap / result.tap_step + 1,
      .stride = 1,
      .dilation = forward->dilation / divisor,
      .pad_before = (result.last_tap * forward->dilation - phase - forward->pad_before) / stride,
      .output = divide_up(forward->input - phase, stride)};
  return result;
}

static void run_phase(Call *call, const Geometry *forward, const int64_t *phases, void *filter,
                      void *part) {
  int last = forward->windows.rank - 1;
  int64_t channels = forward->groups * forward->inputs,
          outputs = forward->groups * forward->outputs;
  Geometry geometry = {
      forward->dtype, {.rank = last + 1}, forward->groups, forward->outputs, forward->inputs};
  geometry.windows.axes[last] = plain_axis(outputs);
  Phase of_axis[MAX_RANK];
  for (int i = 0; i < last; i++) {
    of_axis[i] = phase_of(&forward->windows.axes[i], phases[i]);
    geometry.windows.axes[i] = of_axis[i].axis;
  }
  if (!tap_count(&geometry)) return;

  Nest taps = {0}, pixels = {0};
  int64_t tap_strides[] = {tap_count(&geometry) * forward->outputs * channels,
                           tensor_count(call->in[1])};
  int64_t pixel_strides[] = {tensor_count(call->out[0]), pixel_count(&geometry) * channels};
  for (int i = 0; i < last; i++) {
    const WindowAxis *own = &of_axis[i].axis, *whole = &forward->windows.axes[i];
    tap_strides[0] /= own->size, tap_strides[1] /= whole->size;
    taps.views[1].start += of_axis[i].last_tap * tap_strides[1];
    NEST_ADD(&taps, own->size, false, tap_strides[0], -of_axis[i].tap_step * tap_strides[1]);
    pixel_strides[0] /= whole->input, pixel_strides[1] /= own->output;
    pixels.views[0].start += phases[i] * pixel_strides[0];
    NEST_ADD(&pixels, own->output, false, whole->stride * pixel_strides[0], pixel_strides[1]);
  }
  NEST_ADD(&taps, forward->outputs, false, channels, 1);
  NEST_ADD(&taps, forward->groups, false, forward->inputs, forward->outputs);
  NEST_ADD(&taps, forward->inputs, false, 1, outputs);
  NEST_ADD(&pixels, channels, false, 1, 1);
  copy_nest(call, &taps, geometry.dtype, filter, call->in[1]->data);
  convolve(call, &geometry, call->in[0], filter, part ? part : call->out[0]->data);
  if (part) copy_nest(call, &pixels, geometry.dtype, call->out[0]->data, part);
}

static void input_gradient_step(Call *call) {
  const Geometry *forward = call->state;
  Shape phases = {.rank = forward->windows.rank - 1};
  bool has_gaps = false;
  int64_t part_count = forward->groups * forward->inputs;
  for (int i = 0; i < phases.rank; i++) {
    const WindowAxis *axis = &forward->windows.axes[i];
    phases.dims[i] = min_int(axis->stride, axis->input);
    part_count *= divide_up(axis->input, axis->stride);
    has_gaps |= axis->size < axis->stride || common_divisor(axis->stride, axis->dilation) > 1;
  }
  if (has_gaps) memset(call->out[0]->data, 0, tensor_size(call->out[0]));
  void *filter = call_buffer(call, 1, tensor_size(call->in[1]));
  void *part =
      shape_count(&phases) > 1 ? call_buffer(call, part_count, dtype_size(forward->dtype)) : NULL;
  for (int64_t index = 0; index < shape_count(&phases); index++) {
    int64_t phase[MAX_RANK] = {0}, rest = index;
    for (int i = phases.rank - 1; i >= 0; rest /= phases.dims[i--])
      phase[i] = rest % phases.dims[i];
    void *mark = call_buffer_mark(call);
    run_phase(call, forward, phase, filter, part);
    call_free_buffers(call, mark);
  }
}

// With few channels, a phase alone would leave most lanes idle. Where all phases have equally many
// taps, they are the channels of one convolution, whose result is then shuffled into pixels.
static bool joins_phases(const Geometry *forward) {
  bool fits = forward->groups == 1 && forward->inputs <= 8 && 2 * forward->windows.rank <= MAX_RANK;
  int64_t phases = 1;
  for (int i = 0; i < forward->windows.rank; i++) {
    const WindowAxis *axis = &forward->windows.axes[i];
    fits &= axis->dilation == 1 && axis->size % axis->stride == 0 && axis->pad_before >= 0 &&
            (axis->output - 1) * axis->stride + axis->size >= axis->pad_before + axis->input;
    phases *= fits ? axis->stride : 1;
  }
  return fits && phases > 1;
}

static void joined_phases_step(Call *call) {
  const Geometry *forward = call->state;
  const WindowAxis *axes = forward->windows.axes;
  const int last = forward->windows.rank - 1;
  Geometry joined = {forward->dtype, {.rank = last + 1}, 1, forward->outputs, forward->inputs};
  for (int i = 0; i < last; i++) {
    int64_t size = axes[i].size / axes[i].stride;
    joined.windows.axes[i] = (WindowAxis){
        axes[i].output, size, 1, 1, size - 1, size - 1, .output = axes[i].output + size - 1};
    joined.outputs *= axes[i].stride;
  }
  joined.windows.axes[last] = plain_axis(forward->outputs);

  // Each nest has the strides of its result first. `whole` is the image before it is cropped.
  Nest taps = {0}, shuffle = {0}, crop = {0};
  const int64_t count = pixel_count(&joined) * joined.outputs;
  int64_t tap = tensor_count(call->in[1]), joined_tap = tap, phase = joined.outputs;
  int64_t pixel = count, whole = count, cropped = tensor_count(call->out[0]);
  for (int i = 0; i < last; i++) {
    const WindowAxis *own = &joined.windows.axes[i];
    const int64_t stride = axes[i].stride;
    tap /= axes[i].size, joined_tap /= own->size, phase /= stride;
    pixel /= own->output, whole /= own->output * stride, cropped /= axes[i].input;
    taps.views[1].start += (own->size - 1) * stride * tap;
    NEST_ADD(&taps, own->size, false, joined_tap, -stride * tap);
    NEST_ADD(&taps, stride, false, phase, tap);
    NEST_ADD(&shuffle, own->output, false, stride * whole, pixel);
    NEST_ADD(&shuffle, stride, false, whole, phase);
    crop.views[1].start += axes[i].pad_before * whole;
    NEST_ADD(&crop, axes[i].input, false, cropped, whole);
  }
  NEST_ADD(&taps, forward->outputs, false, joined.outputs, 1);
  NEST_ADD(&taps, forward->inputs, false, 1, forward->outputs);
  NEST_ADD(&shuffle, forward->inputs, false, 1, 1);
  NEST_ADD(&crop, forward->inputs, false, 1, 1);
  void *filter = call_buffer(call, 1, tensor_size(call->in[1]));
  void *phases = call_buffer(call, count, dtype_size(joined.dtype));
  void *image = call_buffer(call, count, dtype_size(joined.dtype));
  copy_nest(call, &taps, joined.dtype, filter, call->in[1]->data);
  convolve(call, &joined, call->in[0], filter, phases);
  copy_nest(call, &shuffle, joined.dtype, image, phases);
  copy_nest(call, &crop, joined.dtype, call->out[0]->data, image);
}

// The transposed kernel takes the filter as it lies: of one group, or depthwise with a multiplier
// of 1.
static FilterSource transposed_source(const Param *params, const Tensor *filter) {
  const int64_t *dims = filter->shape.dims;
  int64_t groups = param_bool(params, "depthwise") ? dims[2] : 1;
  return filter_hwoi((FilterShape){dims[0], dims[1], dims[3], dims[2], groups}, filter->data);
}

static const void *prepare_input_gradient(Call *call) {
  const Tensor *filter = call->in[1];
  if (!filter->data || !is_f32(filter) || filter->shape.rank != 4 || !tensor_count(filter))
    return NULL;
  Filter packed = packed_filter(call, transposed_source(call->params, filter), filter);
  return KEEP(call, packed);
}

static ConvF32 transposed_conv(const Geometry *forward) {
  ConvF32 conv = as_image_conv(forward);
  return (ConvF32){conv.output_shape, conv.input_shape, conv.y, conv.x, .transposed = true};
}

static void transposed_step(Call *call) {
  ConvF32 conv = transposed_conv(call->state);
  if (!call->prepared) {
    run_image_conv(call, conv, transposed_source(call->params, call->in[1]), call->in[0]->data,
                   call->out[0]->data);
    return;
  }
  conv.filter = *(const Filter *)call->prepared;
  conv.input = call->in[0]->data, conv.output = call->out[0]->data;
  conv_f32(call->cpu, &conv, NULL);
}

// Planning.

static void take_convolution(Call *call, Geometry *geometry, Step step, bool needs_view) {
  DType dtype = geometry->dtype;
  if (!arithmetic_dtype(dtype) || dtype == DT_BOOL || !tensor_count(call->in[0]) ||
      !tensor_count(call->in[1]) || (needs_view && !has_window_view(&geometry->windows)))
    return;
  call->operations = 2 * (double)pixel_count(geometry) * (double)tap_count(geometry) *
                     (double)(geometry->groups * geometry->inputs * geometry->outputs);
  call_step(call, dtype_size(dtype) < 4 ? run_widened : step, KEEP(call, *geometry), 0);
}

static void plan_conv(Call *call) {
  Geometry geometry = geometry_of(call);
  take_convolution(call, &geometry, conv_step, !is_f32_image(&geometry));
}

static void plan_filter_gradient(Call *call) {
  Geometry geometry = geometry_of(call);
  if (is_f32_image(&geometry) && suits_loop(&geometry) && geometry.outputs == 1)
    take_convolution(call, &geometry, depthwise_gradient_step, false);
  else if (!dtype_is_complex(geometry.dtype))
    take_convolution(call, &geometry, filter_gradient_step, true);
}

static void plan_input_gradient(Call *call) {
  Geometry geometry = geometry_of(call);
  bool is_depthwise = param_bool(call->params, "depthwise"), has_strides = false;
  bool can_transpose = is_f32_image(&geometry) && geometry.windows.rank == 4 &&
                       (is_depthwise ? geometry.outputs : geometry.groups) == 1;
  for (int i = 0; i < geometry.windows.rank; i++)
    has_strides |= geometry.windows.axes[i].stride > 1;
  // Phases gather the filter on each call, which a prepared one with few pixels would not repay.
  bool transposes =
      can_transpose && ((is_depthwise && has_strides) || !has_window_view(&geometry.windows) ||
                        (call->prepared && pixel_count(&geometry) < 1024));
  if (joins_phases(&geometry) && has_window_view(&geometry.windows))
    take_convolution(call, &geometry, joined_phases_step, true);
  else
    take_convolution(call, &geometry, transposes ? transposed_step : input_gradient_step,
                     !transposes);
}

const Kernel tuned_conv_kernels[] = {
    {"exec.conv", .plan = plan_conv},
    {"exec.conv_input_grad", .plan = plan_input_gradient, prepare_input_gradient},
    {"exec.conv_filter_grad", .plan = plan_filter_gradient},
    {0},
};
