// Convolution without gathering windows. In an image with its padding written out, the windows of
// one row of the output already form a matrix, whose rows overlap and come in a run for each row of
// taps. Each such row reads all the weights, so they must be few.
//
// A filter in the form FILTER_BY_COLUMNS has a window one pixel wide, and an output for each column
// of taps and each true output. A true output is the sum of its neighbours' results for it.
#include "kernels/tuned/conv.h"

enum {
  MAX_WEIGHTS = 48 << 10,
  MIN_WIDTH = 3 * TILE_ROWS,
  MAX_WIDTH = 2048,
  BAND_ROWS = 8,
  MAX_STEP = 4
};

bool LEVEL(prefers_sliding)(const ConvF32 *conv) {
  FilterShape shape = conv->filter.shape;
  if (conv->filter.form == FILTER_BY_COLUMNS) return true;
  return conv->filter.form <= FILTER_DIRECT && shape.groups == 1 && shape.width > 1 &&
         conv->x.dilation * conv->y.dilation == 1 &&
         max_int(conv->x.stride, conv->y.stride) <= MAX_STEP &&
         conv->output_shape.width >= MIN_WIDTH && conv->output_shape.width <= MAX_WIDTH &&
         filter_depth(shape) <= LONG_SUM && filter_depth(shape) * shape.outputs <= MAX_WEIGHTS;
}

typedef struct {
  const ConvF32 *conv;
  int64_t row_size, band_size; // Of the padded image.
  int64_t task_size;           // With a row of the columns' sums.
  float *scratch;
} Banding;

static Banding choose_banding(const ConvF32 *conv, float *scratch) {
  FilterShape shape = conv->filter.shape;
  int64_t row_size = reach_of(conv->x, conv->output_shape.width, shape.width) * shape.inputs;
  int64_t rows = reach_of(conv->y, BAND_ROWS, shape.height);
  int64_t band_size = round_up(rows * row_size, LINE_FLOATS), sums_size = 0;
  if (conv->filter.form == FILTER_BY_COLUMNS)
    sums_size = panels_size(conv->output_shape.width + shape.width, shape.width * shape.outputs);
  return (Banding){conv, row_size, band_size, band_size + round_up(sums_size, LINE_FLOATS),
                   scratch};
}

void LEVEL(pack_by_columns)(const FilterSource *source, float *packed) {
  const FilterShape shape = source->shape;
  const int64_t depth = shape.height * shape.inputs, columns = shape.width * shape.outputs;
  fill_floats(packed, 0, panels_size(depth, columns));
  for (int64_t column = 0; column < columns; column++) {
    int64_t output = column % shape.outputs;
    const float *from =
        source->data + column / shape.outputs * source->x_stride + output * source->output_stride;
    float *to = packed + column / LANES * depth * LANES + column % LANES;
    for (int64_t y = 0; y < shape.height; y++)
      for (int64_t input = 0; input < shape.inputs; input++, to += LANES)
        *to = from[y * source->y_stride + input * source->input_stride] *
              (source->scale ? source->scale[output] : 1);
  }
}

// `row` is the product that would compute the row directly.
static void multiply_by_columns(const ConvF32 *conv, const Gemm *row, float *sums) {
  const FilterShape shape = conv->filter.shape;
  const Epilogue epilogue = row->epilogue;
  const int64_t outputs = shape.outputs, stride = round_up(shape.width * outputs, LANES);
  Gemm gemm = {.rows = row->rows + shape.width - 1,
               .depth = shape.height * shape.inputs,
               .columns = stride,
               .a = row->a,
               .a_stride = shape.inputs,
               .run = shape.inputs,
               .run_stride = row->run_stride,
               .b = packed_panels(conv->filter.data, shape.height * shape.inputs),
               .output = sums,
               .output_stride = stride};
  LEVEL(gemm)(&gemm);
  const Floats bias = epilogue.bias ? v_load_part(epilogue.bias, outputs) : v_zero();
  int64_t x = 0;
  // Short vectors need no masks. The excess of a store falls on the next pixel.
  for (; outputs <= 4 && !epilogue.residual && (row->rows - x) * outputs >= 4;
       x++, sums += stride) {
    FourFloats sum = {bias[0], bias[1], bias[2], bias[3]};
    for (int64_t tap = 0; tap < shape.width; tap++)
      sum += *(const FourFloats *)(sums + tap * (stride + outputs));
    *(FourFloats *)(row->output + x * outputs) = sum;
  }
  for (; x < row->rows; x++, sums += stride) {
    Floats sum = bias;
    for (int64_t tap = 0; tap < shape.width; tap++)
      sum += v_load_part(sums + tap * (stride + outputs), outputs);
    if (epilogue.residual) sum += v_load_part(epilogue.residual + x * outputs, outputs);
    v_store_part(row->output + x * outputs, sum, outputs);
  }
  LEVEL(activate)(epilogue.activation, row->output, 1, row->rows * outputs, 0);
}

static void pad_row(const Banding *banding, int64_t image, int64_t y, float *to) {
  ImageShape in = banding->conv->input_shape;
  int64_t shift = banding->conv->x.padding * in.channels;
  int64_t start = min_int(max_int(shift, 0), banding->row_size);
  int64_t end = y < 0 || y >= in.height
                    ? start
                    : max_int(min_int(shift + in.width * in.channels, banding->row_size), start);
  fill_floats(to, 0, start);
  if (end > start)
    copy_floats(to + start, banding->conv->input + pixel_offset(in, image, y, 0) + start - shift,
                end - start);
  fill_floats(to + end, 0, banding->row_size - end);
}

static void convolve_band(const Banding *banding, int64_t image, Span rows, float *padded) {
  const ConvF32 *conv = banding->conv;
  FilterShape shape = conv->filter.shape;
  ImageShape out = conv->output_shape;
  int64_t top = tap_position(conv->y, rows.start, 0), next = top;
  for (int64_t y = rows.start; y < rows.end; y++) {
    for (; next < tap_position(conv->y, y, shape.height); next++)
      pad_row(banding, image, next, padded + (next - top) * banding->row_size);
    int64_t offset = pixel_offset(out, image, y, 0);
    Gemm gemm = {.rows = out.width,
                 .depth = filter_depth(shape),
                 .columns = shape.outputs,
                 .a = padded + (tap_position(conv->y, y, 0) - top) * banding->row_size,
                 .a_stride = conv->x.stride * shape.inputs,
                 .run = shape.width * shape.inputs,
                 .run_stride = banding->row_size,
                 .b = group_panels(&conv->filter, 0),
                 .output = conv->output + offset,
                 .output_stride = out.channels,
                 .epilogue = epilogue_at(conv->epilogue, offset, 0)};
    if (conv->filter.form == FILTER_BY_COLUMNS)
      multiply_by_columns(conv, &gemm, padded + banding->band_size);
    else
      LEVEL(gemm)(&gemm);
  }
}

static void convolve_rows(void *context, int64_t start, int64_t end, int slot) {
  const Banding *banding = context;
  int64_t height = banding->conv->output_shape.height;
  while (start < end) {
    Span rows = span_at(start % height, min_int(end - start, BAND_ROWS), height);
    convolve_band(banding, start / height, rows, banding->scratch + slot * banding->task_size);
    start += span_size(rows);
  }
}

size_t LEVEL(sliding_scratch)(const Cpu *cpu, const ConvF32 *conv) {
  return thread_pool_size(cpu->pool) * choose_banding(conv, NULL).task_size * sizeof(float);
}

void LEVEL(sliding)(const Cpu *cpu, const ConvF32 *conv, float *scratch) {
  ImageShape out = conv->output_shape;
  Banding banding = choose_banding(conv, scratch);
  parallel_ranges(cpu->pool, out.batch * out.height,
                  out.width * out.channels * filter_depth(conv->filter.shape), convolve_rows,
                  &banding);
}
