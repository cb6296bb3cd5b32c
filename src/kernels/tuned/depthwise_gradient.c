// The gradient of a depthwise filter. Each task sums a band of the output's rows into a filter of
// its own. A row of the gradient stays in L1 while it meets each tap.
#include "kernels/conv.h"
#include "kernels/geometry.h"
#include "kernels/tuned/vector.h"

enum { SUMS = 4 }; // They hide the latency.

// Adds the products of `count` pixels to each channel's sum.
static void add_products(int64_t count, int64_t channels, const float *input, int64_t step,
                         const float *gradient, float *filter) {
  for (int64_t c = 0, left = channels; left > 0; c += LANES, left -= LANES) {
    const float *x = input + c, *dy = gradient + c;
    Floats sums[SUMS] = {0};
    int64_t i = 0;
    for (; left >= LANES && i + SUMS <= count; i += SUMS) {
      UNROLL for (int k = 0; k < SUMS; k++) sums[k] =
          v_fma(v_load(x + (i + k) * step), v_load(dy + (i + k) * channels), sums[k]);
    }
    for (; i < count; i++)
      sums[0] =
          v_fma(v_load_part(x + i * step, left), v_load_part(dy + i * channels, left), sums[0]);
    v_store_part(filter + c,
                 v_load_part(filter + c, left) + (sums[0] + sums[1] + (sums[2] + sums[3])), left);
  }
}

static void sum_bands(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const DepthwiseGradient *job = context;
  const ConvF32 *conv = &job->conv;
  const ImageShape in = conv->input_shape, out = conv->output_shape;
  const FilterShape shape = conv->filter.shape;
  const int64_t size = shape.height * shape.width * in.channels, rows = out.batch * out.height;
  // Seen from one tap, the outputs are the taps of a window with the stride as its dilation.
  const Sliding reach = {conv->x.dilation, conv->x.stride, conv->x.padding};
  for (int64_t band = start; band < end; band++) {
    float *filter = job->filters + band * size;
    fill_floats(filter, 0, size);
    for (int64_t row = rows * band / job->bands; row < rows * (band + 1) / job->bands; row++) {
      Span ys = taps_inside(conv->y, row % out.height, shape.height, in.height);
      for (int64_t tap = 0; tap < shape.width; tap++) {
        Span xs = taps_inside(reach, tap, out.width, in.width);
        for (int64_t y = ys.start; y < ys.end && span_size(xs); y++)
          add_products(span_size(xs), in.channels,
                       conv->input + pixel_offset(in, row / out.height,
                                                  tap_position(conv->y, row % out.height, y),
                                                  tap_position(conv->x, xs.start, tap)),
                       conv->x.stride * in.channels,
                       job->gradient + (row * out.width + xs.start) * in.channels,
                       filter + (y * shape.width + tap) * in.channels);
      }
    }
  }
}

void LEVEL(depthwise_gradient)(const Cpu *cpu, const DepthwiseGradient *job) {
  FilterShape shape = job->conv.filter.shape;
  parallel_ranges(cpu->pool, job->bands,
                  2 * image_count(job->conv.output_shape) / job->bands * shape.height * shape.width,
                  sum_bands, (void *)job);
}
