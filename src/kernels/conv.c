// The entry points of the layers on f32, and their reference: a direct convolution that sums in
// f64, on weights that are packed as [height, width, inputs, outputs]. A dense layer is a 1x1 one.
#include "kernels/conv.h"

#include "kernels/geometry.h"
#include "kernels/matmul.h"
#include "kernels/scalar.h"

enum { PLAIN_STRIP = 64 }; // Outputs that are summed at a time.

size_t filter_packed_size(const Cpu *cpu, FilterShape shape, FilterForm form) {
  if (is_tuned(cpu) && shape.outputs) return TUNED(cpu, filter_size)(shape, form);
  return shape.height * shape.width * shape.inputs * shape.outputs * sizeof(float);
}

static void pack_plainly(const FilterSource *source, float *packed) {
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

Filter filter_pack(const Cpu *cpu, const FilterSource *source, void *memory) {
  if (!is_tuned(cpu))
    pack_plainly(source, memory);
  else if (filter_packed_size(cpu, source->shape, source->form))
    TUNED(cpu, filter_pack)(cpu, source, memory);
  return (Filter){source->shape, memory, source->form};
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

static void convolve_pixel(void *context, int64_t pixel, int slot UNUSED) {
  const ConvF32 *conv = context;
  int64_t channels = conv->output_shape.channels;
  for (int64_t first = 0; first < channels; first += PLAIN_STRIP)
    convolve_strip(conv, pixel, span_at(first, PLAIN_STRIP, channels));
}

FilterForm conv_f32_best_form(const Cpu *cpu, const ConvF32 *conv) {
  return is_tuned(cpu) ? TUNED(cpu, conv_best_form)(cpu, conv) : FILTER_DIRECT;
}

size_t conv_f32_scratch(const Cpu *cpu, const ConvF32 *conv) {
  return is_tuned(cpu) && image_count(conv->output_shape) ? TUNED(cpu, conv_scratch)(cpu, conv) : 0;
}

void conv_f32(const Cpu *cpu, const ConvF32 *conv, void *scratch) {
  ImageShape out = conv->output_shape;
  if (is_tuned(cpu) && image_count(out))
    TUNED(cpu, conv)(cpu, conv, scratch);
  else
    parallel_for(cpu->pool, out.batch * out.height * out.width, convolve_pixel, (void *)conv);
}

void dense_f32(const Cpu *cpu, const DenseF32 *dense) {
  const FilterShape *shape = &dense->filter.shape;
  if (is_tuned(cpu) && dense->rows && shape->outputs) {
    TUNED(cpu, dense)(cpu, dense);
    return;
  }
  ConvF32 conv = {{1, 1, dense->rows, shape->inputs},
                  {1, 1, dense->rows, shape->outputs},
                  {1, 1, 0},
                  {1, 1, 0},
                  false,
                  dense->filter,
                  dense->epilogue,
                  dense->input,
                  dense->output};
  conv_f32(cpu, &conv, NULL);
}
