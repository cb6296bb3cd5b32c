// 3x3 convolution by Winograd's method. The output is cut into square tiles. A task transforms the
// inputs of a few tiles, makes one matrix product for each point, and transforms the results back.
//
// A tile with a NaN, an infinity or an outlier is computed again by winograd_fallback.c. The test
// for those costs a few operations for each vector of channels.
#include "kernels/tuned/winograd.h"

// In floats: the transformed tiles of a task leave room for weights in L2.
enum { BLOCK_SIZE = 48 << 10, MIN_BLOCK_TILES = 2 * TILE_ROWS, MAX_BLOCK_TILES = 192 };

// The corners of a transformed tile of even noise have 272 times the energy of one pixel.
static const float SUSPECT_ENERGY_RATIO = 1 << 13;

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
} Tiling;

static Tiling choose_tiling(const Cpu *cpu, const ConvF32 *conv, float *scratch) {
  FilterShape shape = conv->filter.shape;
  int64_t points = winograd_points(conv->filter.form);
  int64_t stride = round_up(max_int(shape.inputs, shape.outputs), LINE_FLOATS);
  int64_t block = round_up(max_int(BLOCK_SIZE / (points * stride), MIN_BLOCK_TILES), TILE_ROWS);
  block = min_int(block, MAX_BLOCK_TILES);
  Grid grid = LEVEL(grid)(cpu->pool, tile_count(conv->output_shape, conv->filter.form),
                          points * shape.inputs, shape.outputs, block);
  int64_t point_stride = odd_lines(grid.row_step * stride);
  int64_t fallback = LEVEL(direct_tiles_scratch)(&conv->filter, grid.row_step);
  int64_t size = max_int((points + 1) * point_stride, round_up(fallback, LINE_FLOATS));
  return (Tiling){conv, grid, stride, point_stride, size, scratch};
}

INLINE void add_squares(Floats *sums, const Floats *two) {
  sums[0] = v_fma(two[0], two[0], sums[0]);
  sums[1] = v_fma(two[1], two[1], sums[1]);
}

// Adds the two halves of each vector, and interleaves the sums.
INLINE Floats fold_pair(Floats a, Floats b) { return v_zip_low(a, b) + v_zip_high(a, b); }

// Whether the sum of the lanes of `corners` is not finite, or dwarfs that of any of the `middle`.
INLINE bool is_suspect(Floats corners, const Floats *middle) {
  Floats share = corners * (1 / SUSPECT_ENERGY_RATIO);
  Floats margins = fold_pair(fold_pair(middle[0] - share, middle[1] - share),
                             fold_pair(middle[2] - share, middle[3] - share));
  UNROLL for (int width = LANES; width > 4; width /= 2) margins = fold_pair(margins, margins);
  UNROLL for (int width = 4; width > 1; width /= 2) margins =
      v_min(v_zip_low(margins, margins), v_zip_high(margins, margins));
  return !(margins[0] >= 0);
}

// Tiles are numbered row by row. Only the first costs divisions.
static void list_tiles(ImageShape out, int size, Span numbers, Tile *tiles) {
  int64_t across = divide_up(out.width, size), down = divide_up(out.height, size);
  int64_t row = numbers.start / across;
  Tile tile = {row / down, row % down * size, numbers.start % across * size};
  for (int64_t i = 0; i < span_size(numbers); i++) {
    tiles[i] = tile;
    if ((tile.x += size) >= out.width) tile.x = 0, tile.y += size;
    if (tile.y >= out.height) tile.y = 0, tile.image++;
  }
}

// Returns whether a tile of F(4, 3) may hold an outlier. Every pixel goes into one of the four
// transformed corners, in which no set of equal pixels cancels, and every window holds one of the
// four middle pixels. So it is enough to compare those.
INLINE bool read_tile(int size, const Tiling *tiling, Tile tile, float *to) {
  const ConvF32 *conv = tiling->conv;
  const ImageShape in = conv->input_shape;
  const int64_t point_stride = tiling->point_stride;
  int side = size + 2;
  Span ys = taps_inside(conv->y, tile.y, side, in.height);
  Span xs = taps_inside(conv->x, tile.x, side, in.width);
  int64_t corner = pixel_offset(in, tile.image, tile.y - conv->y.padding, tile.x - conv->x.padding);
  uint32_t columns = (1U << xs.end) - (1U << xs.start);
  Floats corners = v_zero(), middle[4] = {0}; // Sums of squares.
  for (int64_t channel = 0, left = in.channels; left > 0; channel += LANES, left -= LANES) {
    Floats d[MAX_POINTS * MAX_POINTS];
    for (int y = 0; y < side; y++) {
      uint32_t inside = y >= ys.start && y < ys.end ? columns : 0;
      int64_t offset = corner + y * in.width * in.channels + channel;
      Floats row[MAX_POINTS];
      if (inside == (1U << side) - 1 && left >= LANES) {
        UNROLL for (int x = 0; x < side; x++) row[x] =
            v_load(conv->input + offset + x * in.channels);
      } else {
        UNROLL for (int x = 0; x < side; x++, offset += in.channels) {
          row[x] = inside >> x & 1 ? v_load_part(conv->input + offset, left) : v_zero();
        }
      }
      if (size == 4 && y == 2) add_squares(middle, row + 2);
      if (size == 4 && y == 3) add_squares(middle + 2, row + 2);
      transform_inputs(size, row, 1);
      UNROLL for (int x = 0; x < side; x++) d[y * side + x] = row[x];
    }
    UNROLL for (int x = 0; x < side; x++) {
      transform_inputs(size, d + x, side);
      UNROLL for (int y = 0; y < side; y++) {
        v_store(to + (y * side + x) * point_stride + channel, d[y * side + x]);
      }
      if (size == 4 && x % 5 == 0) corners += d[x] * d[x] + d[30 + x] * d[30 + x];
    }
  }
  if (size == 2) return false;
  // A middle pixel that only outputs past the edge would need does not count.
  ImageShape out = conv->output_shape;
  if (out.height - tile.y < 4) middle[2] = middle[0], middle[3] = middle[1];
  if (out.width - tile.x < 4) middle[1] = middle[0], middle[3] = middle[2];
  return is_suspect(corners, middle);
}

// Returns whether a tile of F(2, 3) has overflowed. It mixes no pixels from outside a window.
INLINE bool write_tile(int size, const Tiling *tiling, Tile tile, Span channels,
                       const float *from) {
  const ConvF32 *conv = tiling->conv;
  const ImageShape out = conv->output_shape;
  const Epilogue epilogue = conv->epilogue;
  const int64_t point_stride = tiling->point_stride;
  int side = size + 2;
  int64_t height = min_int(size, out.height - tile.y), width = min_int(size, out.width - tile.x);
  int64_t corner = pixel_offset(out, tile.image, tile.y, tile.x);
  float *output = conv->output;
  Floats total = v_zero();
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
        if (size == 2) total += m[y * side + x];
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
  return size == 2 && !isfinite(v_sum_across(total)[0]);
}

static void multiply_points(const Tiling *tiling, int64_t tiles, Span channels, float *scratch) {
  const Filter *filter = &tiling->conv->filter;
  int64_t depth = filter->shape.inputs, size = panels_size(depth, filter->shape.outputs);
  Gemm gemm = {.rows = tiles,
               .depth = depth,
               .columns = round_up(span_size(channels), LANES),
               .a_stride = tiling->tile_stride,
               .output_stride = tiling->tile_stride};
  const float *first = filter->data + channels.start * depth;
  for (int64_t point = 0, points = winograd_points(filter->form); point < points; point++) {
    gemm.output = scratch + point * tiling->point_stride;
    gemm.a = gemm.output + tiling->point_stride;
    gemm.b = packed_panels(first + point * size, depth);
    gemm.upcoming = point + 1 < points ? gemm.b.data + size : first;
    LEVEL(gemm)(&gemm);
  }
}

INLINE void convolve_tiles(int size, const Tiling *tiling, int64_t task, int slot) {
  float *scratch = tiling->scratch + slot * tiling->task_size;
  Span numbers = grid_rows(&tiling->grid, task), channels = grid_columns(&tiling->grid, task);
  Tile tiles[MAX_BLOCK_TILES], spoiled[MAX_BLOCK_TILES];
  list_tiles(tiling->conv->output_shape, size, numbers, tiles);
  int64_t count = 0;
  for (int64_t i = 0; i < span_size(numbers); i++) {
    float *inputs = scratch + tiling->point_stride + i * tiling->tile_stride;
    if (read_tile(size, tiling, tiles[i], inputs) &&
        LEVEL(tile_has_outlier)(tiling->conv, tiles[i]))
      spoiled[count++] = tiles[i];
  }
  if (count < span_size(numbers)) {
    multiply_points(tiling, span_size(numbers), channels, scratch);
    for (int64_t i = 0; i < span_size(numbers); i++)
      if (write_tile(size, tiling, tiles[i], channels, scratch + i * tiling->tile_stride))
        spoiled[count++] = tiles[i];
  }
  if (count) LEVEL(direct_tiles)(tiling->conv, spoiled, count, channels, scratch);
}

static void convolve_2(void *tiling, int64_t task, int slot) {
  convolve_tiles(2, tiling, task, slot);
}
static void convolve_4(void *tiling, int64_t task, int slot) {
  convolve_tiles(4, tiling, task, slot);
}

size_t LEVEL(winograd_scratch)(const Cpu *cpu, const ConvF32 *conv) {
  Tiling tiling = choose_tiling(cpu, conv, NULL);
  return grid_slots(&tiling.grid) * tiling.task_size * sizeof(float);
}

void LEVEL(winograd)(const Cpu *cpu, const ConvF32 *conv, float *scratch) {
  Tiling tiling = choose_tiling(cpu, conv, scratch);
  parallel_for(tiling.grid.pool, tiling.grid.count,
               conv->filter.form == FILTER_WINOGRAD_2 ? convolve_2 : convolve_4, &tiling);
}
