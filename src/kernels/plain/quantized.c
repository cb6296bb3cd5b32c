// Plain convolution on 8-bit numbers. It reads the layer's own weights, and packs nothing.
#include "kernels/fixed_point.h"
#include "kernels/geometry.h"
#include "kernels/level.h"

size_t LEVEL(quantized_size)(const QuantizedLayer *layer UNUSED) { return 0; }
void LEVEL(quantized_pack)(const Cpu *cpu UNUSED, const QuantizedLayer *layer UNUSED,
                           void *memory UNUSED) {}
size_t LEVEL(quantized_scratch)(const Cpu *cpu UNUSED, const QuantizedConv *conv UNUSED) {
  return 0;
}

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

void LEVEL(quantized)(const Cpu *cpu, const QuantizedConv *conv, void *scratch UNUSED) {
  ImageShape out = conv->output_shape;
  parallel_for(cpu->pool, out.batch * out.height * out.width, convolve_pixel, (void *)conv);
}
