// Transposed convolution. Each tap multiplies a row of the input and adds the product to every
// `stride`th pixel of a row of the output, so no time goes on the zeros between the inputs.
//
// The rows of a narrow image would not repay reading the weights. There each tap multiplies a block
// of pixels from many rows, and the products are then added where they belong.
#include "kernels/tuned/conv.h"

static void add_depthwise_tap(const ConvF32 *conv, int64_t tap, const float *input, int64_t pixels,
                              float *output) {
  int64_t channels = conv->output_shape.channels;
  const float *weights = conv->filter.data + tap * channels;
  for (int64_t x = 0; x < pixels; x++)
    for (int64_t i = 0, left = channels; left > 0; i += LANES, left -= LANES) {
      float *sums = output + x * conv->x.stride * channels + i;
      Floats value = v_load_part(input + x * channels + i, left);
      v_store_part(sums, v_fma(value, v_load_part(weights + i, left), v_load_part(sums, left)),
                   left);
    }
}

static Gemm tap_product(const ConvF32 *conv, int64_t group, int64_t tap, const float *input,
                        int64_t pixels) {
  FilterShape shape = conv->filter.shape;
  Gemm gemm = {.rows = pixels,
               .depth = shape.inputs,
               .columns = group_outputs(shape),
               .a = input + group * shape.inputs,
               .a_stride = conv->input_shape.channels,
               .b = group_panels(&conv->filter, group)};
  gemm.b.data += tap * shape.inputs * LANES;
  return gemm;
}

static void add_dense_tap(const ConvF32 *conv, int64_t tap, const float *input, int64_t pixels,
                          float *output) {
  for (int64_t group = 0; group < conv->filter.shape.groups; group++) {
    Gemm gemm = tap_product(conv, group, tap, input, pixels);
    gemm.epilogue.residual = gemm.output = output + group * gemm.columns;
    gemm.output_stride = conv->x.stride * conv->output_shape.channels;
    LEVEL(gemm)(&gemm);
  }
}

static void add_tap_row(const ConvF32 *conv, int64_t tap_row, const float *input, float *output) {
  FilterShape shape = conv->filter.shape;
  for (int64_t tap = 0; tap < shape.width; tap++) {
    // Seen from one tap, the inputs are the taps of a window with the stride as its dilation.
    Sliding reach = {conv->x.dilation, conv->x.stride, conv->x.padding};
    Span xs = taps_inside(reach, tap, conv->input_shape.width, conv->output_shape.width);
    if (!span_size(xs)) continue;
    (is_depthwise(shape) ? add_depthwise_tap : add_dense_tap)(
        conv, tap_row * shape.width + tap, input + xs.start * conv->input_shape.channels,
        span_size(xs), output + tap_position(conv->x, xs.start, tap) * shape.outputs);
  }
}

static void compute_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const ConvF32 *conv = context;
  ImageShape in = conv->input_shape, out = conv->output_shape;
  int64_t row_size = out.width * out.channels;
  for (int64_t row = start; row < end; row++) {
    float *output = conv->output + row * row_size;
    fill_floats(output, 0, row_size);
    for (int64_t tap = 0; tap < conv->filter.shape.height; tap++) {
      int64_t distance = row % out.height + conv->y.padding - tap * conv->y.dilation;
      int64_t y = distance / conv->y.stride;
      if (distance % conv->y.stride == 0 && y >= 0 && y < in.height)
        add_tap_row(conv, tap, conv->input + pixel_offset(in, row / out.height, y, 0), output);
    }
  }
}

enum { NARROW = 6, BLOCK_PIXELS = 64, STRIP = TILE_VECTORS * LANES };

static void scatter_products(const ConvF32 *conv, int64_t tap, Span pixels, Span columns,
                             const float *products) {
  const ImageShape in = conv->input_shape, out = conv->output_shape;
  const int64_t tap_y = tap / conv->filter.shape.width, tap_x = tap % conv->filter.shape.width;
  for (int64_t row = pixels.start / in.width; row * in.width < pixels.end; row++) {
    int64_t y = tap_position(conv->y, row % in.height, tap_y), first = row * in.width;
    if (y < 0 || y >= out.height) continue;
    float *line = conv->output + pixel_offset(out, row / in.height, y, 0) + columns.start;
    for (int64_t pixel = max_int(first, pixels.start);
         pixel < min_int(first + in.width, pixels.end); pixel++) {
      int64_t x = tap_position(conv->x, pixel - first, tap_x);
      if (x < 0 || x >= out.width) continue;
      const float *terms = products + (pixel - pixels.start) * STRIP;
      float *sums = line + x * out.channels;
      FOR_VECTORS(span_size(columns),
                  v_store_part(sums + i, v_load_part(sums + i, left) + v_load(terms + i), left));
    }
  }
}

static void add_pixels(const ConvF32 *conv, Span pixels, Span columns) {
  const FilterShape shape = conv->filter.shape;
  Floats products[BLOCK_PIXELS * TILE_VECTORS];
  for (int64_t tap = 0; tap < shape.height * shape.width; tap++) {
    Gemm gemm =
        tap_product(conv, 0, tap, conv->input + pixels.start * shape.inputs, span_size(pixels));
    gemm.b.data += columns.start / LANES * gemm.b.panel_stride;
    gemm.columns = round_up(span_size(columns), LANES);
    gemm.output = (float *)products, gemm.output_stride = STRIP;
    LEVEL(gemm)(&gemm);
    scatter_products(conv, tap, pixels, columns, gemm.output);
  }
}

// A task has a strip of the channels of a few images.
typedef struct {
  const ConvF32 *conv;
  int64_t image_step, image_parts, column_step;
} Strips;

static void compute_strips(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Strips *strips = context;
  const ImageShape in = strips->conv->input_shape;
  for (int64_t task = start; task < end; task++) {
    Span images =
        span_at(task % strips->image_parts * strips->image_step, strips->image_step, in.batch);
    Span columns = span_at(task / strips->image_parts * strips->column_step, strips->column_step,
                           strips->conv->output_shape.channels);
    Span pixels = {images.start * in.height * in.width, images.end * in.height * in.width};
    int64_t step = even_step(span_size(pixels), BLOCK_PIXELS, TILE_ROWS);
    for (int64_t first = pixels.start; first < pixels.end; first += step)
      add_pixels(strips->conv, span_at(first, step, pixels.end), columns);
  }
}

static void convolve_narrow(const Cpu *cpu, const ConvF32 *conv) {
  const ImageShape in = conv->input_shape, out = conv->output_shape;
  fill_floats(conv->output, 0, image_count(out));
  if (!image_count(in)) return;
  Strips strips = {conv,
                   .image_step = min_int(divide_up(BLOCK_PIXELS, in.height * in.width), in.batch)};
  strips.image_parts = divide_up(in.batch, strips.image_step);
  int64_t parts = round_up(divide_up(out.channels, STRIP),
                           strips.image_parts > 1 ? 1 : thread_pool_size(cpu->pool));
  strips.column_step = round_up(divide_up(out.channels, parts), LANES);
  int64_t cost = strips.image_step * in.height * in.width * filter_depth(conv->filter.shape);
  parallel_ranges(cpu->pool, strips.image_parts * divide_up(out.channels, strips.column_step),
                  cost * strips.column_step, compute_strips, &strips);
}

void LEVEL(transposed)(const Cpu *cpu, const ConvF32 *conv) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  if (in.width < NARROW && in.batch * in.height > 1 && conv->filter.shape.groups == 1) {
    convolve_narrow(cpu, conv);
    return;
  }
  int64_t row_cost = in.width * filter_depth(conv->filter.shape) * out.channels;
  parallel_ranges(cpu->pool, out.batch * out.height, row_cost / conv->y.stride, compute_rows,
                  (void *)conv);
}
