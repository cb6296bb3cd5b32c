// Plain convolution. Its packed weights are [height, width, inputs, outputs].
#include "kernels/geometry.h"
#include "kernels/plain/scalar.h"

size_t LEVEL(filter_size)(FilterShape shape, FilterForm form) {
  (void)form;
  return shape.height * shape.width * shape.inputs * shape.outputs * sizeof(float);
}

void LEVEL(filter_pack)(const Cpu *cpu, const FilterSource *source, float *packed) {
  (void)cpu;
  FilterShape shape = source->shape;
  for (int64_t tap = 0; tap < shape.height * shape.width; tap++) {
    const float *weights =
        source->data + tap / shape.width * source->y_stride + tap % shape.width * source->x_stride;
    for (int64_t i = 0; i < shape.inputs; i++)
      for (int64_t o = 0; o < shape.outputs; o++)
        *packed++ = weights[i * source->input_stride + o * source->output_stride] *
                    (source->scale ? source->scale[o] : 1);
  }
}

// The input that `tap` brings to `output`, or -1.
static int64_t source_of(bool transposed, Sliding axis, int64_t output, int64_t tap, int64_t size) {
  int64_t input = tap_position(axis, output, tap);
  if (transposed) {
    int64_t distance = output + axis.padding - tap * axis.dilation;
    input = distance % axis.stride ? -1 : distance / axis.stride;
  }
  return input >= 0 && input < size ? input : -1;
}

static void add_tap(FilterShape shape, const float *pixel, const float *weights, Span outputs,
                    double *sums) {
  int64_t group_outputs = shape.outputs / shape.groups;
  for (int64_t group = outputs.start / group_outputs; group * group_outputs < outputs.end;
       group++) {
    int64_t start = max_int(group * group_outputs, outputs.start);
    int64_t end = min_int((group + 1) * group_outputs, outputs.end);
    for (int64_t i = 0; i < shape.inputs; i++) {
      double value = pixel[group * shape.inputs + i];
      for (int64_t o = start; o < end; o++)
        sums[o - outputs.start] += value * weights[i * shape.outputs + o];
    }
  }
}

static void convolve_strip(const ConvF32 *conv, int64_t pixel, Span outputs) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  FilterShape shape = conv->filter.shape;
  int64_t image = pixel / out.width / out.height, offset = pixel * out.channels;
  double sums[PLAIN_STRIP] = {0};
  for (int64_t tap = 0; tap < shape.height * shape.width && shape.inputs; tap++) {
    int64_t y = source_of(conv->transposed, conv->y, pixel / out.width % out.height,
                          tap / shape.width, in.height);
    int64_t x =
        source_of(conv->transposed, conv->x, pixel % out.width, tap % shape.width, in.width);
    if (y < 0 || x < 0) continue;
    add_tap(shape, conv->input + pixel_offset(in, image, y, x),
            conv->filter.data + tap * shape.inputs * shape.outputs, outputs, sums);
  }
  for (int64_t o = outputs.start; o < outputs.end; o++)
    conv->output[offset + o] =
        plain_finish(&conv->epilogue, (float)sums[o - outputs.start], o, offset + o);
}

static void convolve_pixel(void *context, int64_t pixel, int slot) {
  (void)slot;
  const ConvF32 *conv = context;
  int64_t channels = conv->output_shape.channels;
  for (int64_t first = 0; first < channels; first += PLAIN_STRIP)
    convolve_strip(conv, pixel, span_at(first, PLAIN_STRIP, channels));
}

FilterForm LEVEL(conv_best_form)(const Cpu *cpu, const ConvF32 *conv) {
  (void)cpu, (void)conv;
  return FILTER_DIRECT;
}

size_t LEVEL(conv_scratch)(const Cpu *cpu, const ConvF32 *conv) {
  (void)cpu, (void)conv;
  return 0;
}

void LEVEL(conv)(const Cpu *cpu, const ConvF32 *conv, void *scratch) {
  (void)scratch;
  ImageShape out = conv->output_shape;
  parallel_for(cpu->pool, out.batch * out.height * out.width, convolve_pixel, (void *)conv);
}
