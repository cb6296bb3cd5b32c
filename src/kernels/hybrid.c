// The entry points of the layers on stored weights, and their reference, which packs nothing.
#include "kernels/hybrid.h"

#include "kernels/geometry.h"
#include "kernels/rounding.h"
#include "kernels/scalar.h"

static double weight_at(const HybridLayer *layer, int64_t output, int64_t tap) {
  int64_t index = output * hybrid_depth(layer) + tap, bit = index * layer->bits;
  int sign = 1 << (layer->bits - 1);
  int stored = (((layer->weights[bit / 8] >> bit % 8) & (2 * sign - 1)) ^ sign) - sign;
  if (layer->block_size)
    return stored * load_float(DT_F16, layer->block_scales, index / layer->block_size);
  return (double)(stored - (layer->zero_points ? layer->zero_points[output] : 0)) *
         layer->scales[output];
}

static double sum_window(const HybridConv *conv, const float *image, int64_t pixel,
                         int64_t output) {
  ImageShape in = conv->input_shape;
  FilterShape shape = conv->layer.shape;
  int64_t y = pixel / conv->output_shape.width, x = pixel % conv->output_shape.width;
  Span ys = taps_inside(conv->y, y, shape.height, in.height);
  Span xs = taps_inside(conv->x, x, shape.width, in.width);
  double sum = 0;
  for (int64_t row = ys.start; row < ys.end; row++)
    for (int64_t column = xs.start; column < xs.end; column++) {
      const float *input = image + pixel_offset(in, 0, tap_position(conv->y, y, row),
                                                tap_position(conv->x, x, column));
      for (int64_t i = 0; i < shape.inputs; i++)
        sum += input[i] *
               weight_at(&conv->layer, output, (row * shape.width + column) * shape.inputs + i);
    }
  return sum;
}

static void convolve_plainly(const HybridConv *conv, float *rounded) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  Epilogue epilogue = conv->epilogue;
  int64_t size = in.height * in.width * in.channels, at = 0;
  for (int64_t index = 0; index < out.batch; index++) {
    const float *image = conv->input + index * size;
    if (conv->layer.rounding != INPUT_FLOAT) {
      plain_round_row(conv->layer.rounding == INPUT_ASYMMETRIC, image, size, rounded);
      image = rounded;
    }
    for (int64_t pixel = 0; pixel < out.height * out.width; pixel++)
      for (int64_t output = 0; output < out.channels; output++, at++) {
        float y = (float)sum_window(conv, image, pixel, output);
        if (epilogue.bias) y += epilogue.bias[output];
        if (epilogue.residual)
          y = conv->is_gated ? y * epilogue.residual[at] : y + epilogue.residual[at];
        conv->output[at] = plain_activate(epilogue.activation, y);
      }
  }
}

static Cpu hybrid_cpu(const Cpu *cpu, const HybridLayer *layer) {
  return layer->rounding == INPUT_FLOAT ? *cpu : integer_cpu(*cpu);
}

size_t hybrid_packed_size(const Cpu *cpu, const HybridLayer *layer) {
  Cpu own = hybrid_cpu(cpu, layer);
  return is_tuned(&own) ? TUNED(&own, strips_size)(layer) : 0;
}

void hybrid_pack(const Cpu *cpu, const HybridLayer *layer, void *memory) {
  Cpu own = hybrid_cpu(cpu, layer);
  if (is_tuned(&own)) TUNED(&own, pack_strips)(&own, layer, memory);
}

size_t hybrid_conv_scratch(const Cpu *cpu, const HybridConv *conv) {
  Cpu own = hybrid_cpu(cpu, &conv->layer);
  ImageShape in = conv->input_shape;
  if (!image_count(conv->output_shape)) return 0;
  if (!is_tuned(&own)) return in.height * in.width * in.channels * sizeof(float);
  return conv->layer.rounding == INPUT_FLOAT ? TUNED(&own, weight_only_scratch)(&own, conv)
                                             : INTEGER(&own, hybrid_scratch)(&own, conv);
}

void hybrid_conv(const Cpu *cpu, const HybridConv *conv, void *scratch) {
  Cpu own = hybrid_cpu(cpu, &conv->layer);
  if (!image_count(conv->output_shape)) return;
  if (!is_tuned(&own))
    convolve_plainly(conv, scratch);
  else if (conv->layer.rounding == INPUT_FLOAT)
    TUNED(&own, weight_only)(&own, conv, scratch);
  else
    INTEGER(&own, hybrid)(&own, conv, scratch);
}
