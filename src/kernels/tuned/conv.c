// Chooses how to convolve. In the general case, the windows of a few pixels at a time are gathered
// into the rows of a matrix, which is multiplied while it is in the cache.
#include "kernels/tuned/conv.h"

// The input is already that matrix.
static bool is_pointwise(const ConvF32 *conv) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  FilterShape shape = conv->filter.shape;
  return shape.height == 1 && shape.width == 1 && shape.groups == 1 && conv->y.stride == 1 &&
         conv->x.stride == 1 && !conv->y.padding && !conv->x.padding && in.height == out.height &&
         in.width == out.width;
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
  int64_t window_stride;
  float *scratch;
} Gathering;

static Gathering plan_gathering(const Cpu *cpu, const ConvF32 *conv, float *scratch) {
  Gemm gemm = group_product(conv, 0);
  Grid grid = LEVEL(grid)(cpu->pool, gemm.rows, gemm.depth * conv->filter.shape.groups,
                          gemm.columns, LEVEL(gemm_row_block)(gemm.depth, gemm.columns));
  return (Gathering){conv, grid, odd_lines(gemm.depth + LANES), scratch};
}

// One row of taps, for each of the output's `columns`. Where the taps adjoin and more of the input
// follows them, whole vectors are copied: the excess falls on the next row of taps, or on the slack
// after the last.
static void gather_taps(const ConvF32 *conv, const float *input_row, Span columns, float *to,
                        int64_t to_stride) {
  const ImageShape in = conv->input_shape;
  const Sliding axis = conv->x;
  const int64_t width = conv->filter.shape.width, inputs = conv->filter.shape.inputs;
  const int64_t run = width * inputs;
  bool taps_adjoin = axis.dilation == 1 && inputs == in.channels;
  int64_t last_start = taps_adjoin ? in.width * inputs - round_up(run, LANES) : -1;
  for (int64_t x = columns.start; x < columns.end; x++, to += to_stride) {
    int64_t start = tap_position(axis, x, 0) * inputs;
    if (start >= 0 && start <= last_start) {
      for (int64_t i = 0; i < run; i += LANES) v_store(to + i, v_load(input_row + start + i));
      continue;
    }
    Span taps = taps_inside(axis, x, width, in.width);
    if (span_size(taps) < width) fill_floats(to, 0, run);
    for (int64_t tap = taps.start; tap < taps.end; tap++)
      copy_floats(to + tap * inputs, input_row + tap_position(axis, x, tap) * in.channels, inputs);
  }
}

static void gather_windows(const ConvF32 *conv, int64_t group, Span pixels, float *to,
                           int64_t to_stride) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  FilterShape shape = conv->filter.shape;
  int64_t run = shape.width * shape.inputs;
  for (int64_t pixel = pixels.start; pixel < pixels.end;) {
    int64_t row = pixel / out.width, image = row / out.height;
    Span columns = span_at(pixel % out.width, pixels.end - pixel, out.width);
    for (int64_t tap = 0; tap < shape.height; tap++) {
      int64_t y = tap_position(conv->y, row % out.height, tap);
      if (y >= 0 && y < in.height)
        gather_taps(conv, conv->input + pixel_offset(in, image, y, 0) + group * shape.inputs,
                    columns, to + tap * run, to_stride);
      else
        for (int64_t i = 0; i < span_size(columns); i++)
          fill_floats(to + i * to_stride + tap * run, 0, run);
    }
    pixel += span_size(columns);
    to += span_size(columns) * to_stride;
  }
}

static void gather_and_multiply(void *context, int64_t task, int slot) {
  const Gathering *gathering = context;
  const Grid *grid = &gathering->grid;
  float *windows = gathering->scratch + slot * grid->row_step * gathering->window_stride;
  Span pixels = grid_rows(grid, task);
  for (int64_t group = 0; group < gathering->conv->filter.shape.groups; group++) {
    gather_windows(gathering->conv, group, pixels, windows, gathering->window_stride);
    Gemm whole = group_product(gathering->conv, group);
    Gemm block = LEVEL(gemm_block)(&whole, pixels, grid_columns(grid, task));
    block.a = windows;
    block.a_stride = gathering->window_stride;
    LEVEL(gemm)(&block);
  }
}

size_t LEVEL(conv_scratch)(const Cpu *cpu, const ConvF32 *conv) {
  if (conv->filter.form) return LEVEL(winograd_scratch)(cpu, conv);
  if (conv->transposed || is_depthwise(conv->filter.shape) || is_pointwise(conv)) return 0;
  Gathering plan = plan_gathering(cpu, conv, NULL);
  return grid_slots(&plan.grid) * plan.grid.row_step * plan.window_stride * sizeof(float);
}

void LEVEL(conv)(const Cpu *cpu, const ConvF32 *conv, void *scratch) {
  if (conv->filter.form) {
    LEVEL(winograd)(cpu, conv, scratch);
  } else if (conv->transposed) {
    LEVEL(transposed)(cpu, conv);
  } else if (is_depthwise(conv->filter.shape)) {
    LEVEL(depthwise)(cpu, conv);
  } else if (is_pointwise(conv)) {
    Gemm gemm = group_product(conv, 0);
    gemm.a_stride = gemm.depth;
    LEVEL(parallel_gemm)(cpu->pool, &gemm);
  } else {
    Gathering plan = plan_gathering(cpu, conv, scratch);
    parallel_for(plan.grid.pool, plan.grid.count, gather_and_multiply, &plan);
  }
}
