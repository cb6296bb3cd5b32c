// The bilinear resize of f32 images.
#include "kernels/geometry.h"
#include "kernels/pooling.h"
#include "kernels/tuned/vector.h"

INLINE Floats blend(Floats from, Floats to, float fraction) {
  return v_fma(to - from, v_splat(fraction), from);
}

enum { COLUMN_BLOCK = 256 }; // Their blends are worked out once for many rows.

INLINE FourFloats blend_four(const float *row, const Blend *x, int64_t channels) {
  FourFloats from = *(const FourFloats *)(row + x->low * channels);
  return (*(const FourFloats *)(row + x->high * channels) - from) * x->fraction + from;
}

// Pixels of up to four channels need no masks while four numbers are left of the row that is read
// and of that which is written. The excess of a store falls on the next pixel.
static int64_t count_short_pixels(const BilinearF32 *resize, const Blend *xs, Span columns) {
  const ImageShape in = resize->input_shape;
  int64_t count = in.channels <= 4 ? span_size(columns) : 0;
  while (count && min_int(in.width - xs[count - 1].high,
                          resize->output_shape.width - (columns.start + count - 1)) *
                          in.channels <
                      4)
    count--;
  return count;
}

static void resize_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const BilinearF32 *resize = context;
  const ImageShape in = resize->input_shape, out = resize->output_shape;
  for (int64_t first = 0; first < out.width; first += COLUMN_BLOCK) {
    Blend xs[COLUMN_BLOCK];
    int64_t count = min_int(COLUMN_BLOCK, out.width - first);
    for (int64_t i = 0; i < count; i++) xs[i] = blend_at(resize, first + i, in.width, out.width);
    const Blend *masked = xs + count_short_pixels(resize, xs, (Span){first, first + count});
    for (int64_t row = start; row < end; row++) {
      Blend y = blend_at(resize, row % out.height, in.height, out.height);
      const float *upper = resize->input + pixel_offset(in, row / out.height, y.low, 0);
      const float *lower = resize->input + pixel_offset(in, row / out.height, y.high, 0);
      float *output = resize->output + (row * out.width + first) * in.channels;
      for (const Blend *x = xs; x < masked; x++, output += in.channels) {
        FourFloats top = blend_four(upper, x, in.channels);
        *(FourFloats *)output = (blend_four(lower, x, in.channels) - top) * y.fraction + top;
      }
      for (const Blend *x = masked; x < xs + count; x++, output += in.channels)
        for (int64_t i = 0, left = in.channels; left > 0; i += LANES, left -= LANES) {
          int64_t low = x->low * in.channels + i, high = x->high * in.channels + i;
          Floats top =
              blend(v_load_part(upper + low, left), v_load_part(upper + high, left), x->fraction);
          Floats bottom =
              blend(v_load_part(lower + low, left), v_load_part(lower + high, left), x->fraction);
          v_store_part(output + i, blend(top, bottom, y.fraction), left);
        }
    }
  }
}

void LEVEL(bilinear)(const Cpu *cpu, const BilinearF32 *resize) {
  ImageShape out = resize->output_shape;
  parallel_ranges(cpu->pool, out.batch * out.height, 6 * out.width * max_int(out.channels, LANES),
                  resize_rows, (void *)resize);
}
