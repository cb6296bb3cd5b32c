// A separable resize. For each row of the output, the input's rows are blended into one, which
// stays in the cache, and then its pixels are, a vector of channels at a time.
#include "kernels/geometry.h"
#include "kernels/tuned/vector.h"

enum { STRIP = 4 }; // Vectors that are summed at once, to hide the latency.

static void blend_rows(const BlendAxis *axis, int64_t y, const float *image, int64_t length,
                       float *to) {
  for (int64_t i = 0; i < length; i += STRIP * LANES) {
    Floats sums[STRIP] = {0};
    for (int64_t k = axis->starts[y]; k < axis->starts[y + 1]; k++) {
      const float *row = image + axis->inputs[k] * length + i;
      UNROLL for (int v = 0; v < STRIP; v++) {
        if (i + v * LANES < length)
          sums[v] = v_fma(v_load_part(row + v * LANES, length - i - v * LANES),
                          v_splat(axis->weights[k]), sums[v]);
      }
    }
    UNROLL for (int v = 0; v < STRIP; v++) v_store(to + i + v * LANES, sums[v]);
  }
}

// The row has room to spare, so whole vectors are read. The excess of a store falls on the next
// pixel.
static void blend_pixels(const BlendAxis axis, const float *row, ImageShape out, float *to) {
  const int64_t channels = out.channels, *inputs = axis.inputs;
  int64_t x = 0;
  for (; channels <= 4 && (out.width - x) * channels >= 4; x++) {
    FourFloats sum = {0};
    for (int64_t k = axis.starts[x]; k < axis.starts[x + 1]; k++)
      sum += *(const FourFloats *)(row + inputs[k] * channels) * axis.weights[k];
    *(FourFloats *)(to + x * channels) = sum;
  }
  for (; x < out.width; x++)
    for (int64_t c = 0; c < channels; c += LANES) {
      Floats sum = v_zero();
      for (int64_t k = axis.starts[x]; k < axis.starts[x + 1]; k++)
        sum = v_fma(v_load(row + inputs[k] * channels + c), v_splat(axis.weights[k]), sum);
      v_store_part(to + x * channels + c, sum, channels - c);
    }
}

typedef struct {
  const BlendF32 *blend;
  float *scratch;
} Blending;

static void blend_range(void *context, int64_t start, int64_t end, int slot) {
  const BlendF32 *blend = ((const Blending *)context)->blend;
  ImageShape in = blend->input_shape, out = blend->output_shape;
  float *row = ((const Blending *)context)->scratch + slot * blend_row_size(in);
  v_store(row + blend_row_size(in) - LANES, v_zero());
  for (int64_t index = start; index < end; index++) {
    blend_rows(&blend->y, index % out.height,
               blend->input + pixel_offset(in, index / out.height, 0, 0), in.width * in.channels,
               row);
    blend_pixels(blend->x, row, out, blend->output + index * out.width * out.channels);
  }
}

void LEVEL(blend)(const Cpu *cpu, const BlendF32 *blend, void *scratch) {
  ImageShape out = blend->output_shape;
  parallel_ranges(cpu->pool, out.batch * out.height,
                  4 * blend->x.starts[out.width] * max_int(out.channels, LANES), blend_range,
                  &(Blending){blend, scratch});
}
