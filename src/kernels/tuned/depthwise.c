// Depthwise convolution. A run of neighbouring outputs stays in registers, so that each input is
// loaded once for all the taps of a row that use it.
#include "kernels/tuned/conv.h"

enum { RUN = 7 }; // With a row of weights, it fits in 16 registers.
enum { BAND_ROWS = 8 };

// One row of the output, and the rows of taps that fall inside the input.
typedef struct {
  const ConvF32 *conv;
  const float *input, *weights; // Those of the first such row of taps.
  int64_t tap_rows, input_row_step;
  float *output;
  Epilogue epilogue;
} Row;

// `inside` has a bit for each column from `first` on that the input has. The last vector of
// channels overlaps the one before it.
INLINE void convolve_run(int width, int stride, const Row *row, int64_t x, int64_t count,
                         int64_t first, uint32_t inside) {
  const int64_t channels = row->conv->input_shape.channels;
  const Epilogue epilogue = row->epilogue;
  for (int64_t next = 0; next < channels; next += LANES) {
    int64_t channel = min_int(next, channels - LANES);
    Floats sums[RUN], bias = epilogue.bias ? v_load(epilogue.bias + channel) : v_zero();
    UNROLL for (int i = 0; i < RUN; i++) sums[i] = bias;
    const float *weights = row->weights + channel;
    for (int64_t tap_row = 0; tap_row < row->tap_rows; tap_row++) {
      Floats taps[RUN];
      UNROLL for (int tap = 0; tap < width; tap++, weights += channels) taps[tap] = v_load(weights);
      int64_t offset = tap_row * row->input_row_step + first * channels + channel;
      UNROLL for (int column = 0; column < (RUN - 1) * stride + width; column++) {
        Floats value = inside >> column & 1 ? v_load(row->input + offset) : v_zero();
        offset += channels;
        UNROLL for (int i = 0; i < RUN; i++) {
          int tap = column - i * stride;
          if (tap >= 0 && tap < width) sums[i] = v_fma(value, taps[tap], sums[i]);
        }
      }
    }
    int64_t offset = x * channels + channel;
    UNROLL for (int i = 0; i < RUN; i++, offset += channels) {
      if (i >= count) break;
      if (epilogue.residual) sums[i] += v_load(epilogue.residual + offset);
      v_store(row->output + offset, clamp_in_registers(epilogue.activation, sums[i]));
    }
  }
  activate_unless_clamp(epilogue.activation, row->output + x * channels, 1, count * channels, 0);
}

INLINE void convolve_run_at(int width, int stride, const Row *rows, int64_t row_count, int64_t x) {
  const ConvF32 *conv = rows->conv;
  const int reach = (RUN - 1) * stride + width;
  // The usual padding leaves these inside, so that only the others need a test.
  const uint32_t middle = (1U << (reach - width / 2)) - (1U << width / 2);
  int64_t first = tap_position(conv->x, x, 0), count = min_int(conv->output_shape.width - x, RUN);
  Span columns = taps_inside(conv->x, x, reach, conv->input_shape.width);
  uint32_t inside = (1U << columns.end) - (1U << columns.start);
  for (const Row *row = rows; row < rows + row_count; row++) {
    if (count == RUN && span_size(columns) == reach)
      convolve_run(width, stride, row, x, RUN, first, UINT32_MAX);
    else if (count == RUN && (inside & middle) == middle)
      convolve_run(width, stride, row, x, RUN, first, inside | middle);
    else
      convolve_run(width, stride, row, x, count, first, inside);
  }
}

// Going down before going across finds the inputs that rows share still in L1.
#define DEFINE_KERNEL(name, taps, stride)                                                          \
  static void name(const Row *rows, int64_t count) {                                               \
    for (int64_t x = 0; x < rows->conv->output_shape.width; x += RUN)                              \
      convolve_run_at(taps, stride, rows, count, x);                                               \
  }
DEFINE_KERNEL(convolve_3, 3, 1)
DEFINE_KERNEL(convolve_3_by_2, 3, 2)
DEFINE_KERNEL(convolve_5, 5, 1)
DEFINE_KERNEL(convolve_5_by_2, 5, 2)
DEFINE_KERNEL(convolve_7, 7, 1)

static void convolve_pixels(const Row *row, Span pixels) {
  const ConvF32 *conv = row->conv;
  const Epilogue epilogue = row->epilogue;
  int64_t channels = conv->input_shape.channels, width = conv->filter.shape.width;
  for (int64_t x = pixels.start; x < pixels.end; x++) {
    Span taps = taps_inside(conv->x, x, width, conv->input_shape.width);
    for (int64_t channel = 0, left = channels; left > 0; channel += LANES, left -= LANES) {
      Floats sum = epilogue.bias ? v_load_part(epilogue.bias + channel, left) : v_zero();
      for (int64_t tap_row = 0; tap_row < row->tap_rows; tap_row++) {
        const float *input = row->input + tap_row * row->input_row_step + channel;
        const float *weights = row->weights + tap_row * width * channels + channel;
        for (int64_t tap = taps.start; tap < taps.end; tap++)
          sum = v_fma(v_load_part(input + tap_position(conv->x, x, tap) * channels, left),
                      v_load_part(weights + tap * channels, left), sum);
      }
      if (epilogue.residual) sum += v_load_part(epilogue.residual + x * channels + channel, left);
      v_store_part(row->output + x * channels + channel, sum, left);
    }
  }
}

// A run of vectors whose windows touch no padding. Each vector holds that many `pixels`, which have
// few channels if there are several.
static void convolve_inner_run(const Row *row, int64_t x, int64_t pixels, Lanes channel_of_lane) {
  const ConvF32 *conv = row->conv;
  const Epilogue epilogue = row->epilogue;
  const int64_t channels = conv->input_shape.channels, width = conv->filter.shape.width;
  const int64_t size = pixels * channels, step = size * conv->x.stride;
  for (int64_t channel = 0, left = size; left > 0; channel += LANES, left -= LANES) {
    Floats sums[RUN], bias = v_zero();
    if (epilogue.bias) bias = v_load_part(epilogue.bias + channel, channels - channel);
    UNROLL for (int i = 0; i < RUN; i++) sums[i] = v_permute(bias, channel_of_lane);
    const float *weights = row->weights + channel;
    for (int64_t tap_row = 0; tap_row < row->tap_rows; tap_row++) {
      const float *input = row->input + tap_row * row->input_row_step +
                           tap_position(conv->x, x, 0) * channels + channel;
      for (int64_t tap = 0; tap < width; tap++, weights += channels) {
        Floats weight = v_permute(v_load_part(weights, channels - channel), channel_of_lane);
        UNROLL for (int i = 0; i < RUN; i++) sums[i] =
            v_fma(v_load_part(input + i * step, left), weight, sums[i]);
        input += conv->x.dilation * channels;
      }
    }
    int64_t offset = x * channels + channel;
    UNROLL for (int i = 0; i < RUN; i++, offset += size) {
      if (epilogue.residual) sums[i] += v_load_part(epilogue.residual + offset, left);
      v_store_part(row->output + offset, sums[i], left);
    }
  }
}

// The last run overlaps the one before it.
static void convolve_row(const Row *row) {
  const ConvF32 *conv = row->conv;
  const int64_t channels = conv->input_shape.channels, width = conv->output_shape.width;
  Span inner = windows_inside(conv->x, conv->filter.shape.width, conv->input_shape.width, width);
  int64_t pixels = conv->x.stride > 1 ? 1 : max_int(LANES / channels, 1);
  pixels = min_int(pixels, span_size(inner) / RUN);
  if (!pixels) inner.end = inner.start;
  const Lanes channel_of_lane = v_lane_indices() % (int32_t)min_int(channels, LANES);
  convolve_pixels(row, (Span){0, inner.start});
  for (int64_t x = inner.start; x < inner.end; x += RUN * pixels)
    convolve_inner_run(row, min_int(x, inner.end - RUN * pixels), pixels, channel_of_lane);
  convolve_pixels(row, (Span){inner.end, width});
  LEVEL(activate)(row->epilogue.activation, row->output, 1, width * channels, 0);
}

static void convolve_any(const Row *rows, int64_t count) {
  for (int64_t i = 0; i < count; i++) convolve_row(&rows[i]);
}

typedef void (*RowKernel)(const Row *rows, int64_t count);

static RowKernel choose_kernel(const ConvF32 *conv) {
  int64_t width = conv->filter.shape.width, stride = conv->x.stride;
  if (conv->input_shape.channels < LANES || conv->x.dilation > 1 || stride > 2) return convolve_any;
  if (width == 3) return stride == 1 ? convolve_3 : convolve_3_by_2;
  if (width == 5) return stride == 1 ? convolve_5 : convolve_5_by_2;
  return width == 7 && stride == 1 ? convolve_7 : convolve_any;
}

static void convolve_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const ConvF32 *conv = context;
  ImageShape in = conv->input_shape, out = conv->output_shape;
  FilterShape shape = conv->filter.shape;
  RowKernel kernel = choose_kernel(conv);
  Row rows[BAND_ROWS];
  int count = 0;
  for (int64_t index = start; index < end; index++) {
    int64_t y = index % out.height, offset = index * out.width * out.channels;
    Span taps = taps_inside(conv->y, y, shape.height, in.height);
    int64_t top = span_size(taps) ? tap_position(conv->y, y, taps.start) : 0;
    rows[count++] = (Row){.conv = conv,
                          .input = conv->input + pixel_offset(in, index / out.height, top, 0),
                          .weights = conv->filter.data + taps.start * shape.width * in.channels,
                          .tap_rows = span_size(taps),
                          .input_row_step = conv->y.dilation * in.width * in.channels,
                          .output = conv->output + offset,
                          .epilogue = epilogue_at(conv->epilogue, offset, 0)};
    if (count < BAND_ROWS && index + 1 < end) continue;
    kernel(rows, count);
    count = 0;
  }
}

void LEVEL(depthwise)(const Cpu *cpu, const ConvF32 *conv) {
  ImageShape out = conv->output_shape;
  parallel_ranges(cpu->pool, out.batch * out.height,
                  out.width * out.channels * filter_depth(conv->filter.shape), convolve_rows,
                  (void *)conv);
}
