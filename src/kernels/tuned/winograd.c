// 3x3 convolution by Winograd's method. The output is cut into square tiles. A task transforms the
// inputs of a few tiles, makes one matrix product for each point, and transforms the results back.
#include "kernels/tuned/conv.h"
#include "kernels/tuned/winograd_transforms.h"

// In floats: the transformed tiles of a task leave room for weights in the second cache.
enum { BLOCK_SIZE = 48 << 10, MIN_BLOCK_TILES = 2 * TILE_ROWS };

typedef struct {
  const FilterSource *source;
  float *packed;
} Packing;

INLINE void pack_panel(int size, const FilterSource *source, int64_t output, float *packed) {
  FilterShape shape = source->shape;
  int side = size + 2;
  int64_t point_stride = panels_size(shape.inputs, shape.outputs);
  for (int64_t input = 0; input < shape.inputs; input++) {
    Floats w[MAX_POINTS * MAX_POINTS];
    for (int y = 0; y < 3; y++)
      for (int x = 0; x < 3; x++) {
        int64_t offset = y * source->y_stride + x * source->x_stride + input * source->input_stride;
        w[y * side + x] = load_weights(source, offset, output, shape.outputs - output);
      }
    for (int y = 0; y < 3; y++) transform_weights(size, w + y * side, 1);
    for (int x = 0; x < side; x++) transform_weights(size, w + x, side);
    float *to = packed + output * shape.inputs + input * LANES;
    for (int point = 0; point < side * side; point++) v_store(to + point * point_stride, w[point]);
  }
}

static void pack_panels(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const Packing *packing = context;
  for (int64_t panel = start; panel < end; panel++)
    pack_panel(packing->source->form, packing->source, panel * LANES, packing->packed);
}

void LEVEL(winograd_pack)(const Cpu *cpu, const FilterSource *source, float *packed) {
  parallel_ranges(cpu->pool, divide_up(source->shape.outputs, LANES),
                  source->shape.inputs * LANES * winograd_points(source->form), pack_panels,
                  &(Packing){source, packed});
}

// A task's scratch has a matrix [tiles, channels] for each point and one to spare: each product
// takes the place of the inputs of the point before it.
typedef struct {
  const ConvF32 *conv;
  Grid grid;
  int64_t tile_stride, point_stride, task_size;
  float *scratch;
} Plan;

static Plan make_plan(const Cpu *cpu, const ConvF32 *conv, float *scratch) {
  FilterShape shape = conv->filter.shape;
  int64_t points = winograd_points(conv->filter.form);
  int64_t stride = round_up(max_int(shape.inputs, shape.outputs), LINE_FLOATS);
  int64_t block = round_up(max_int(BLOCK_SIZE / (points * stride), MIN_BLOCK_TILES), TILE_ROWS);
  Grid grid = LEVEL(grid)(cpu->pool, tile_count(conv->output_shape, conv->filter.form),
                          points * shape.inputs, shape.outputs, block);
  int64_t point_stride = odd_lines(grid.row_step * stride);
  return (Plan){conv, grid, stride, point_stride, (points + 1) * point_stride, scratch};
}

typedef struct {
  int64_t image, y, x; // Of its first output.
} Tile;

static Tile tile_at(ImageShape out, int size, int64_t index) {
  int64_t across = divide_up(out.width, size), down = divide_up(out.height, size);
  return (Tile){index / across / down, index / across % down * size, index % across * size};
}

INLINE void read_tile(int size, const Plan *plan, Tile tile, float *to) {
  const ConvF32 *conv = plan->conv;
  const ImageShape in = conv->input_shape;
  const int64_t point_stride = plan->point_stride;
  int side = size + 2;
  Span ys = taps_inside(conv->y, tile.y, side, in.height);
  Span xs = taps_inside(conv->x, tile.x, side, in.width);
  int64_t corner = pixel_offset(in, tile.image, tile.y - conv->y.padding, tile.x - conv->x.padding);
  uint32_t columns = (1U << xs.end) - (1U << xs.start);
  for (int64_t channel = 0, left = in.channels; left > 0; channel += LANES, left -= LANES) {
    Floats d[MAX_POINTS * MAX_POINTS];
    for (int y = 0; y < side; y++) {
      uint32_t inside = y >= ys.start && y < ys.end ? columns : 0;
      int64_t offset = corner + y * in.width * in.channels + channel;
      Floats row[MAX_POINTS];
      UNROLL for (int x = 0; x < side; x++, offset += in.channels) {
        row[x] = inside >> x & 1 ? v_load_part(conv->input + offset, left) : v_zero();
      }
      transform_inputs(size, row, 1);
      UNROLL for (int x = 0; x < side; x++) d[y * side + x] = row[x];
    }
    UNROLL for (int x = 0; x < side; x++) {
      transform_inputs(size, d + x, side);
      UNROLL for (int y = 0; y < side; y++) {
        v_store(to + (y * side + x) * point_stride + channel, d[y * side + x]);
      }
    }
  }
}

INLINE void write_tile(int size, const Plan *plan, Tile tile, Span channels, const float *from) {
  const ConvF32 *conv = plan->conv;
  const ImageShape out = conv->output_shape;
  const Epilogue epilogue = conv->epilogue;
  const int64_t point_stride = plan->point_stride;
  int side = size + 2;
  int64_t height = min_int(size, out.height - tile.y), width = min_int(size, out.width - tile.x);
  int64_t corner = pixel_offset(out, tile.image, tile.y, tile.x);
  float *output = conv->output;
  for (int64_t channel = channels.start; channel < channels.end; channel += LANES, from += LANES) {
    int64_t left = channels.end - channel;
    Floats m[MAX_POINTS * MAX_POINTS];
    UNROLL for (int x = 0; x < side; x++) {
      UNROLL for (int y = 0; y < side; y++) {
        m[y * side + x] = v_load(from + (y * side + x) * point_stride);
      }
      transform_products(size, m + x, side);
    }
    Floats bias = epilogue.bias ? v_load_part(epilogue.bias + channel, left) : v_zero();
    UNROLL for (int y = 0; y < size; y++) {
      transform_products(size, m + y * side, 1);
      int64_t offset = corner + y * out.width * out.channels + channel;
      UNROLL for (int x = 0; x < size; x++, offset += out.channels) {
        if (y >= height || x >= width) break;
        Floats sum = m[y * side + x] + bias;
        if (epilogue.residual) sum += v_load_part(epilogue.residual + offset, left);
        v_store_part(output + offset, clamp_in_registers(epilogue.activation, sum), left);
      }
    }
  }
  for (int64_t y = 0; y < height; y++)
    activate_unless_clamp(epilogue.activation,
                          output + corner + y * out.width * out.channels + channels.start, width,
                          span_size(channels), out.channels);
}

static void multiply_points(const Plan *plan, int64_t tiles, Span channels, float *scratch) {
  const Filter *filter = &plan->conv->filter;
  int64_t depth = filter->shape.inputs, size = panels_size(depth, filter->shape.outputs);
  Gemm gemm = {.rows = tiles,
               .depth = depth,
               .columns = round_up(span_size(channels), LANES),
               .a_stride = plan->tile_stride,
               .output_stride = plan->tile_stride};
  const float *first = filter->data + channels.start * depth;
  for (int64_t point = 0, points = winograd_points(filter->form); point < points; point++) {
    gemm.output = scratch + point * plan->point_stride;
    gemm.a = gemm.output + plan->point_stride;
    gemm.b = packed_panels(first + point * size, depth);
    gemm.upcoming = point + 1 < points ? gemm.b.data + size : first;
    LEVEL(gemm)(&gemm);
  }
}

INLINE void convolve_tiles(int size, const Plan *plan, int64_t task, int slot) {
  float *scratch = plan->scratch + slot * plan->task_size;
  ImageShape out = plan->conv->output_shape;
  Span tiles = grid_rows(&plan->grid, task), channels = grid_columns(&plan->grid, task);
  for (int64_t i = 0; i < span_size(tiles); i++)
    read_tile(size, plan, tile_at(out, size, tiles.start + i),
              scratch + plan->point_stride + i * plan->tile_stride);
  multiply_points(plan, span_size(tiles), channels, scratch);
  for (int64_t i = 0; i < span_size(tiles); i++)
    write_tile(size, plan, tile_at(out, size, tiles.start + i), channels,
               scratch + i * plan->tile_stride);
}

static void convolve_2(void *plan, int64_t task, int slot) { convolve_tiles(2, plan, task, slot); }
static void convolve_4(void *plan, int64_t task, int slot) { convolve_tiles(4, plan, task, slot); }

size_t LEVEL(winograd_scratch)(const Cpu *cpu, const ConvF32 *conv) {
  Plan plan = make_plan(cpu, conv, NULL);
  return grid_slots(&plan.grid) * plan.task_size * sizeof(float);
}

void LEVEL(winograd)(const Cpu *cpu, const ConvF32 *conv, float *scratch) {
  Plan plan = make_plan(cpu, conv, scratch);
  parallel_for(plan.grid.pool, plan.grid.count,
               conv->filter.form == FILTER_WINOGRAD_2 ? convolve_2 : convolve_4, &plan);
}
