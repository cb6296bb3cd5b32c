// Chooses how to convolve. In the general case, the windows of a few pixels at a time are gathered
// into the rows of a matrix, which is multiplied while it is in the cache.
#include "kernels/tuned/conv.h"
#include "kernels/tuned/windows.h"

static Windows windows_of(const ConvF32 *conv) {
  FilterShape shape = conv->filter.shape;
  Windows windows = {conv->input_shape,
                     conv->output_shape,
                     conv->y,
                     conv->x,
                     shape.height,
                     shape.width,
                     shape.inputs * (int64_t)sizeof(float),
                     (const char *)conv->input};
  windows.input_shape.channels *= sizeof(float);
  return windows;
}

static bool is_pointwise(const ConvF32 *conv) {
  Windows windows = windows_of(conv);
  return conv->filter.shape.groups == 1 && windows_are_pixels(&windows);
}

// The whole product of one group, were `a` all its windows.
static Gemm group_product(const ConvF32 *conv, int64_t group) {
  ImageShape out = conv->output_shape;
  int64_t depth = filter_depth(conv->filter.shape), columns = group_outputs(conv->filter.shape);
  return (Gemm){.rows = out.batch * out.height * out.width,
                .depth = depth,
                .columns = columns,
                .a = conv->input,
                .b = group_panels(&conv->filter, group),
                .output = conv->output + group * columns,
                .output_stride = out.channels,
                .epilogue = epilogue_at(conv->epilogue, group * columns, group * columns)};
}

typedef struct {
  const ConvF32 *conv;
  Grid grid;
  int64_t block_rows, window_stride; // A task gathers that many rows at a time.
  float *scratch;
} Gathering;

static Gathering plan_gathering(const Cpu *cpu, const ConvF32 *conv, float *scratch) {
  ImageShape out = conv->output_shape;
  FilterShape shape = conv->filter.shape;
  int64_t depth = filter_depth(shape), columns = group_outputs(shape);
  int64_t rows = LEVEL(gemm_row_block)(depth, columns);
  int64_t blocks =
      min_int(max_int(out.width / (8 * rows), 1), 16); // More, where most are read in place.
  Grid grid =
      LEVEL(grid)(cpu->pool, tile_count(out, 1), depth * shape.groups, columns, blocks * rows);
  return (Gathering){conv, grid, min_int(rows, grid.row_step), odd_lines(depth + LANES), scratch};
}

// If the pixels are in one row and their windows touch no padding, those already form a matrix, in
// runs that lie evenly apart.
static bool reads_in_place(const ConvF32 *conv, Span pixels, Gemm *block) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  FilterShape shape = conv->filter.shape;
  int64_t row = pixels.start / out.width, x = pixels.start % out.width, y = row % out.height;
  int64_t top = tap_position(conv->y, y, 0), left = tap_position(conv->x, x, 0);
  if (shape.groups > 1 || conv->filter.form > FILTER_DIRECT || block->depth > MAX_DEPTH_BLOCK ||
      (conv->x.dilation > 1 && shape.height > 1) || x + span_size(pixels) > out.width || top < 0 ||
      left < 0 || tap_position(conv->y, y, shape.height - 1) >= in.height ||
      tap_position(conv->x, x + span_size(pixels) - 1, shape.width - 1) >= in.width)
    return false;
  block->a = conv->input + pixel_offset(in, row / out.height, top, left);
  block->a_stride = conv->x.stride * in.channels;
  block->run = conv->x.dilation > 1 ? in.channels : shape.width * in.channels;
  block->run_stride =
      (conv->x.dilation > 1 ? conv->x.dilation : conv->y.dilation * in.width) * in.channels;
  return true;
}

static void gather_and_multiply(void *context, int64_t task, int slot) {
  const Gathering *gathering = context;
  const ConvF32 *conv = gathering->conv;
  Windows source = windows_of(conv);
  float *windows = gathering->scratch + slot * gathering->block_rows * gathering->window_stride;
  Span all = grid_rows(&gathering->grid, task), columns = grid_columns(&gathering->grid, task);
  for (Span pixels = {0, all.start}; pixels.end < all.end;) {
    pixels = (Span){pixels.end, all.end};
    Gemm whole = group_product(conv, 0), block = LEVEL(gemm_block)(&whole, pixels, columns);
    if (reads_in_place(conv, pixels, &block)) {
      LEVEL(gemm)(&block);
      continue;
    }
    pixels = span_at(pixels.start, gathering->block_rows, all.end);
    for (int64_t group = 0; group < conv->filter.shape.groups; group++) {
      LEVEL(gather_windows)
      (&source, group, pixels, (char *)windows, gathering->window_stride * (int64_t)sizeof(float));
      whole = group_product(conv, group), block = LEVEL(gemm_block)(&whole, pixels, columns);
      block.a = windows;
      block.a_stride = gathering->window_stride;
      LEVEL(gemm)(&block);
    }
  }
}

size_t LEVEL(conv_scratch)(const Cpu *cpu, const ConvF32 *conv) {
  if (is_winograd(conv->filter.form)) return LEVEL(winograd_scratch)(cpu, conv);
  if (conv->transposed || is_depthwise(conv->filter.shape) || is_pointwise(conv)) return 0;
  if (has_small_groups(conv->filter.shape)) return conv->output_shape.channels * sizeof(float);
  if (LEVEL(prefers_sliding)(conv)) return LEVEL(sliding_scratch)(cpu, conv);
  Gathering plan = plan_gathering(cpu, conv, NULL);
  return grid_slots(&plan.grid) * plan.block_rows * plan.window_stride * sizeof(float);
}

void LEVEL(conv)(const Cpu *cpu, const ConvF32 *conv, void *scratch) {
  if (is_winograd(conv->filter.form)) {
    LEVEL(winograd)(cpu, conv, scratch);
  } else if (conv->transposed) {
    LEVEL(transposed)(cpu, conv);
  } else if (is_depthwise(conv->filter.shape)) {
    LEVEL(depthwise)(cpu, conv);
  } else if (has_small_groups(conv->filter.shape)) {
    LEVEL(small_groups)(cpu, conv, scratch);
  } else if (is_pointwise(conv)) {
    Gemm gemm = group_product(conv, 0);
    gemm.a_stride = gemm.depth;
    LEVEL(parallel_gemm)(cpu->pool, &gemm);
  } else if (LEVEL(prefers_sliding)(conv)) {
    LEVEL(sliding)(cpu, conv, scratch);
  } else {
    Gathering plan = plan_gathering(cpu, conv, scratch);
    parallel_for(plan.grid.pool, plan.grid.count, gather_and_multiply, &plan);
  }
}
