// Plain pooling and bilinear resizing.
#include <float.h>

#include "kernels/geometry.h"
#include "kernels/plain/scalar.h"

static float pool_window(const PoolingF32 *pooling, int64_t image, int64_t y, int64_t x,
                         int64_t channel) {
  ImageShape in = pooling->input_shape;
  Span rows = taps_inside(pooling->y, y, pooling->window_height, in.height);
  Span columns = taps_inside(pooling->x, x, pooling->window_width, in.width);
  double count = (double)(rows.end - rows.start) * (double)(columns.end - columns.start);
  double sum = 0;
  float maximum = pooling->skips_nan ? -FLT_MAX : -INFINITY;
  for (int64_t row = rows.start; row < rows.end; row++)
    for (int64_t column = columns.start; column < columns.end; column++) {
      int64_t pixel = pixel_offset(in, image, tap_position(pooling->y, y, row),
                                   tap_position(pooling->x, x, column));
      maximum =
          (pooling->skips_nan ? fmaxf : plain_maximum)(maximum, pooling->input[pixel + channel]);
      sum += pooling->input[pixel + channel];
    }
  float result = pooling->kind == POOLING_MAX ? maximum : (float)(sum / count);
  return pooling->saturates ? plain_saturate(result) : result;
}

void LEVEL(pooling)(const Cpu *cpu, const PoolingF32 *pooling) {
  (void)cpu;
  ImageShape out = pooling->output_shape;
  float *output = pooling->output;
  for (int64_t row = 0; row < out.batch * out.height; row++)
    for (int64_t x = 0; x < out.width; x++)
      for (int64_t channel = 0; channel < out.channels; channel++)
        *output++ = pool_window(pooling, row / out.height, row % out.height, x, channel);
}

static float blend_row(const float *row, Blend x, int64_t channels) {
  float left = row[x.low * channels];
  return left + (row[x.high * channels] - left) * x.fraction;
}

void LEVEL(bilinear)(const Cpu *cpu, const BilinearF32 *resize) {
  (void)cpu;
  ImageShape in = resize->input_shape, out = resize->output_shape;
  float *output = resize->output;
  for (int64_t row = 0; row < out.batch * out.height; row++) {
    Blend y = blend_at(resize, row % out.height, in.height, out.height);
    const float *upper = resize->input + pixel_offset(in, row / out.height, y.low, 0);
    const float *lower = resize->input + pixel_offset(in, row / out.height, y.high, 0);
    for (int64_t column = 0; column < out.width; column++) {
      Blend x = blend_at(resize, column, in.width, out.width);
      for (int64_t channel = 0; channel < out.channels; channel++) {
        float top = blend_row(upper + channel, x, in.channels);
        *output++ = top + (blend_row(lower + channel, x, in.channels) - top) * y.fraction;
      }
    }
  }
}
