// The entry points of convolution on 8-bit numbers, and its reference, which reads the layer's own
// weights and packs nothing.
#include "kernels/quantized.h"

#include <math.h>

#include "kernels/fixed_point.h"
#include "kernels/geometry.h"

// It wraps, as the processor's own sums do.
static int32_t sum_window(const QuantizedConv *conv, int64_t pixel, int64_t channel) {
  const QuantizedLayer *layer = &conv->layer;
  ImageShape in = conv->input_shape, out = conv->output_shape;
  FilterShape shape = layer->shape;
  int64_t y = pixel / out.width % out.height, x = pixel % out.width;
  Span ys = taps_inside(conv->y, y, shape.height, in.height);
  Span xs = taps_inside(conv->x, x, shape.width, in.width);
  uint32_t sum = layer->bias ? layer->bias[channel] : 0;
  for (int64_t row = ys.start; row < ys.end; row++)
    for (int64_t column = xs.start; column < xs.end; column++) {
      int64_t input =
          pixel_offset(in, pixel / out.width / out.height, tap_position(conv->y, y, row),
                       tap_position(conv->x, x, column)) +
          channel / (shape.outputs / shape.groups) * shape.inputs;
      int64_t tap = row * shape.width + column;
      int64_t weight = layer->outputs_last
                           ? tap * shape.outputs + channel
                           : (channel * shape.height * shape.width + tap) * shape.inputs;
      for (int64_t i = 0; i < shape.inputs; i++)
        sum += (byte_at(conv->input, input + i, layer->is_unsigned) - layer->input_zero) *
               (byte_at(layer->weights, weight + i, layer->is_unsigned) - layer->weight_zero);
    }
  return (int32_t)sum;
}

static void convolve_pixel(void *context, int64_t pixel, int slot UNUSED) {
  const QuantizedConv *conv = context;
  const QuantizedLayer *layer = &conv->layer;
  const QuantizedSum *sum = &conv->sum;
  for (int64_t channel = 0; channel < layer->shape.outputs; channel++) {
    int64_t offset = pixel * layer->shape.outputs + channel;
    double value = multiply_rounding(sum_window(conv, pixel, channel),
                                     multiplier_of(layer->multipliers[channel]));
    value = fmin(fmax(value + layer->output_zero, layer->low), layer->high);
    if (sum->residual) {
      double other = byte_at(sum->residual, offset, layer->is_unsigned) - sum->residual_zero;
      value = round((value - layer->output_zero) * sum->own_factor + other * sum->factor);
      value = fmin(fmax(value + sum->zero, sum->low), sum->high);
    }
    ((uint8_t *)conv->output)[offset] = (uint8_t)(int)value;
  }
}

// Dot products of bytes take only weights that are signed ones as they stand.
static Cpu quantized_cpu(const Cpu *cpu, const QuantizedLayer *layer) {
  Cpu own = *cpu;
  if (layer->is_unsigned || layer->weight_zero) own.dots = DOTS_NONE;
  return integer_cpu(own);
}

// The tuned levels copy the input with its padding, which a large dilation would make too large.
static bool is_mostly_padding(Sliding axis, int64_t taps, int64_t inputs, int64_t outputs) {
  double reach =
      (double)(outputs - 1) * (double)axis.stride + (double)(taps - 1) * (double)axis.dilation;
  return reach > 4 * (double)(inputs + outputs + taps) + 64;
}

static Cpu quantized_conv_cpu(const Cpu *cpu, const QuantizedConv *conv) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  if (!conv->layer.shape.inputs ||
      is_mostly_padding(conv->y, conv->layer.shape.height, in.height, out.height) ||
      is_mostly_padding(conv->x, conv->layer.shape.width, in.width, out.width))
    return (Cpu){.isa = ISA_REFERENCE, .pool = cpu->pool};
  return quantized_cpu(cpu, &conv->layer);
}

size_t quantized_packed_size(const Cpu *cpu, const QuantizedLayer *layer) {
  Cpu own = quantized_cpu(cpu, layer);
  return is_tuned(&own) && layer->shape.outputs ? INTEGER(&own, quantized_size)(layer) : 0;
}

void quantized_pack(const Cpu *cpu, const QuantizedLayer *layer, void *memory) {
  Cpu own = quantized_cpu(cpu, layer);
  if (is_tuned(&own) && layer->shape.outputs) INTEGER(&own, quantized_pack)(&own, layer, memory);
}

size_t quantized_conv_scratch(const Cpu *cpu, const QuantizedConv *conv) {
  Cpu own = quantized_conv_cpu(cpu, conv);
  bool needs_any = is_tuned(&own) && image_count(conv->output_shape);
  return needs_any ? INTEGER(&own, quantized_scratch)(&own, conv) : 0;
}

void quantized_conv(const Cpu *cpu, const QuantizedConv *conv, void *scratch) {
  Cpu own = quantized_conv_cpu(cpu, conv);
  ImageShape out = conv->output_shape;
  if (is_tuned(&own) && image_count(out))
    INTEGER(&own, quantized)(&own, conv, scratch);
  else
    parallel_for(cpu->pool, out.batch * out.height * out.width, convolve_pixel, (void *)conv);
}
