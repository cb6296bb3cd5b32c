// Pooling, a vector of channels at a time.
//
// Images are NHWC, and threads share the output's rows. A window is clipped to the image once for
// each pixel, so the inner loops never test for padding.
#include <float.h>

#include "kernels/geometry.h"
#include "kernels/pooling.h"
#include "kernels/tuned/long_sums.h"

// The part of a window that lies inside the input.
typedef struct {
  const float *corner;
  int64_t rows, columns, row_step, column_step;
} Patch;

static Floats average_long_patch(Patch patch, int64_t left) {
  double totals[LANES] = {0}, count = (double)patch.rows * (double)patch.columns;
  for (int64_t row = 0; row < patch.rows; row++)
    for (int64_t first = 0; first < patch.columns; first += BLOCK_TERMS) {
      Floats sum = v_zero();
      for (int64_t column = first; column < min_int(first + BLOCK_TERMS, patch.columns); column++)
        sum += v_load_part(patch.corner + row * patch.row_step + column * patch.column_step, left);
      for (int i = 0; i < LANES; i++) totals[i] += sum[i];
    }
  Floats average;
  for (int i = 0; i < LANES; i++) average[i] = (float)(totals[i] / count);
  return average;
}

// `count` is the divisor of an average. A lane of all ones is a NaN.
INLINE Floats pool_patch(PoolingKind kind, const PoolingF32 *pooling, Patch patch, int64_t left,
                         float count) {
  bool saturates = pooling->saturates;
  if (kind == POOLING_AVERAGE && count > LONG_SUM) {
    Floats average = average_long_patch(patch, left);
    return saturates ? v_saturate(average) : average;
  }
  Floats largest = v_splat(pooling->skips_nan ? -FLT_MAX : -INFINITY), sum = v_zero();
  Lanes nans = {0};
  for (int64_t row = 0; row < patch.rows; row++)
    for (int64_t column = 0; column < patch.columns; column++) {
      Floats x =
          v_load_part(patch.corner + row * patch.row_step + column * patch.column_step, left);
      sum += x, largest = v_select(x > largest, x, largest), nans |= v_is_nan(x);
    }
  if (!pooling->skips_nan) largest = (Floats)((Lanes)largest | nans);
  Floats result = kind == POOLING_MAX ? largest : kind == POOLING_SUM ? sum : sum / count;
  return saturates ? v_saturate(result) : result;
}

INLINE void pool_row(PoolingKind kind, const PoolingF32 *pooling, int64_t row) {
  const ImageShape in = pooling->input_shape, out = pooling->output_shape;
  int64_t y = row % out.height, image = row / out.height;
  Span ys = taps_inside(pooling->y, y, pooling->window_height, in.height);
  float *output = pooling->output + row * out.width * out.channels;
  for (int64_t x = 0; x < out.width; x++, output += out.channels) {
    Span xs = taps_inside(pooling->x, x, pooling->window_width, in.width);
    float count = (float)span_size(ys) * (float)span_size(xs);
    Patch patch = {pooling->input, span_size(ys), span_size(xs),
                   pooling->y.dilation * in.width * in.channels, pooling->x.dilation * in.channels};
    if (count > 0)
      patch.corner += pixel_offset(in, image, tap_position(pooling->y, y, ys.start),
                                   tap_position(pooling->x, x, xs.start));
    for (int64_t i = 0, left = in.channels; left > 0; i += LANES, left -= LANES) {
      v_store_part(output + i, pool_patch(kind, pooling, patch, left, count), left);
      patch.corner += LANES;
    }
  }
}

static void pool_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const PoolingF32 pooling = *(const PoolingF32 *)context;
  for (int64_t row = start; row < end; row++)
    if (pooling.kind == POOLING_MAX)
      pool_row(POOLING_MAX, &pooling, row);
    else if (pooling.kind == POOLING_SUM)
      pool_row(POOLING_SUM, &pooling, row);
    else
      pool_row(POOLING_AVERAGE, &pooling, row);
}

void LEVEL(pooling)(const Cpu *cpu, const PoolingF32 *pooling) {
  ImageShape in = pooling->input_shape, out = pooling->output_shape;
  int64_t window =
      min_int(pooling->window_height, in.height) * min_int(pooling->window_width, in.width);
  parallel_ranges(cpu->pool, out.batch * out.height, 2 * out.width * out.channels * window,
                  pool_rows, (void *)pooling);
}

static void sum_lines(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const LineSums sums = *(const LineSums *)context;
  for (int64_t line = start; line < end; line++)
    FOR_VECTORS(sums.outputs, {
      const float *input = sums.input + line * sums.inputs + i;
      Floats sum = v_zero();
      for (int64_t tap = 0; tap < sums.taps; tap++) sum += v_load_part(input + tap, left);
      v_store_part(sums.output + line * sums.outputs + i, sum, left);
    });
}

void LEVEL(line_sums)(const Cpu *cpu, const LineSums *sums) {
  parallel_ranges(cpu->pool, sums->lines, 2 * sums->outputs * sums->taps, sum_lines, (void *)sums);
}

// A lane holds the best element so far, and how far its tap lies from the first.
// NOLINTBEGIN(bugprone-macro-parentheses): `T` is a type.
#define DEFINE_ARG_MAX(dtype, T, Index)                                                            \
  static void arg_max_line_##dtype(const PoolLine *shared) {                                       \
    enum { WIDTH = sizeof(Floats) / sizeof(T), FLOATS = sizeof(T) / sizeof(float) };               \
    typedef T Vector __attribute__((vector_size(sizeof(Floats))));                                 \
    typedef Index Indices __attribute__((vector_size(sizeof(Floats))));                            \
    const PoolLine line = *shared;                                                                 \
    for (int64_t x = 0; x < line.outputs; x++) {                                                   \
      Span taps = taps_inside(line.axis, x, line.taps, line.inputs);                               \
      int64_t *offsets = line.offsets + x * line.channels;                                         \
      if (!span_size(taps) || !line.row_count) {                                                   \
        memset(offsets, -1, line.channels * sizeof *offsets);                                      \
        continue;                                                                                  \
      }                                                                                            \
      int64_t corner = line.rows[0] + tap_position(line.axis, x, taps.start) * line.channels;      \
      for (int64_t c = 0; c < line.channels; c += WIDTH) {                                         \
        const T *first = (const T *)line.input + corner + c;                                       \
        int64_t left = min_int(line.channels - c, WIDTH);                                          \
        Floats best = v_load_part((const float *)first, left * FLOATS);                            \
        Indices places = {0};                                                                      \
        for (int64_t row = 0; row < line.row_count; row++)                                         \
          for (int64_t tap = 0; tap < span_size(taps); tap++) {                                    \
            int64_t place =                                                                        \
                line.rows[row] - line.rows[0] + tap * line.axis.dilation * line.channels;          \
            Floats own = v_load_part((const float *)(first + place), left * FLOATS);               \
            Lanes wins = (Lanes)((Vector)own > (Vector)best);                                      \
            best = v_select(wins, own, best);                                                      \
            places =                                                                               \
                (Indices)v_select(wins, (Floats)((Indices){0} + (Index)place), (Floats)places);    \
          }                                                                                        \
        Index found[WIDTH];                                                                        \
        memcpy(found, &places, sizeof found);                                                      \
        SIMD for (int64_t i = 0; i < left; i++) offsets[c + i] = corner + c + i + found[i];        \
      }                                                                                            \
    }                                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format off
#define ARG_MAX_TYPES(X)                                                                           \
  X(F32, float, uint32_t) X(I32, int32_t, uint32_t) X(U32, uint32_t, uint32_t)                     \
  X(F64, double, int64_t) X(I64, int64_t, int64_t) X(U64, uint64_t, int64_t)
// clang-format on
ARG_MAX_TYPES(DEFINE_ARG_MAX)

ArgMaxLine LEVEL(arg_max_line)(DType dtype) {
#define PICK(own, ...)                                                                             \
  if (dtype == DT_##own) return arg_max_line_##own;
  ARG_MAX_TYPES(PICK)
  return NULL;
}
