// Direct convolution for the tiles that Winograd's method would spoil.
//
// F(4, 3) mixes all the pixels of a tile, and relies on those outside an output's window to cancel.
// A NaN does not, and a fill value such as -9999 leaves its rounding error behind. Both forms also
// overflow early, and turn an infinity into NaN.
//
// No second copy of the filter is kept: each tap is recovered from the transformed one, a strip of
// panels at a time, and multiplies the matrix of the pixels that it reads.
#include "kernels/tuned/winograd.h"

enum { STRIP = TILE_VECTORS * LANES };

// Of sums of squares. A pixel 64 times as large costs the others about 3e-5 of their size.
static const float MAX_ENERGY_RATIO = 64 * 64;

// NULL for padding.
static const float *input_pixel(const ConvF32 *conv, int64_t image, int64_t y, int64_t x) {
  ImageShape in = conv->input_shape;
  y -= conv->y.padding, x -= conv->x.padding;
  bool is_inside = y >= 0 && y < in.height && x >= 0 && x < in.width;
  return is_inside ? conv->input + pixel_offset(in, image, y, x) : NULL;
}

static float energy_of(const float *pixel, int64_t channels) {
  Floats squares = v_zero();
  for (int64_t i = 0; pixel && i < channels; i += LANES) {
    Floats x = v_load_part(pixel + i, channels - i);
    squares = v_fma(x, x, squares);
  }
  return v_sum_across(squares)[0];
}

bool LEVEL(tile_has_outlier)(const ConvF32 *conv, Tile tile) {
  int size = conv->filter.form, side = size + 2;
  float energies[MAX_POINTS][MAX_POINTS] = {0}, largest = 0;
  for (int y = 0; y < side; y++)
    for (int x = 0; x < side; x++) {
      float energy = energies[y][x] = energy_of(
          input_pixel(conv, tile.image, tile.y + y, tile.x + x), conv->input_shape.channels);
      if (!isfinite(energy)) return true;
      if (energy > largest) largest = energy;
    }
  for (int y = 0; y < min_int(size, conv->output_shape.height - tile.y); y++)
    for (int x = 0; x < min_int(size, conv->output_shape.width - tile.x); x++) {
      float window = 0;
      for (int tap = 0; tap < 9; tap++) window += energies[y + tap / 3][x + tap % 3];
      if (window < largest / MAX_ENERGY_RATIO) return true;
    }
  return false;
}

// Along one axis, a tap's weight is the sum of two points' weights, each times its factor.
typedef struct {
  int points[2];
  float factors[2];
} Recovery;

static Recovery recovery_of(int size, int tap) {
  if (tap != 1) return (Recovery){{tap ? size + 1 : 0, 0}, {1, 0}};
  float factor = size == 2 ? 1 : -0.75F / POINT_A;
  return (Recovery){{1, 2}, {factor, -factor}};
}

// Writes the panels of one tap for those output channels.
static void recover_tap(const Filter *filter, int tap, Span channels, float *panels) {
  int size = filter->form;
  Recovery y = recovery_of(size, tap / 3), x = recovery_of(size, tap % 3);
  int64_t depth = filter->shape.inputs, count = panels_size(depth, span_size(channels));
  fill_floats(panels, 0, count);
  for (int i = 0; i < 4; i++) {
    float factor = y.factors[i / 2] * x.factors[i % 2];
    int64_t point = y.points[i / 2] * (size + 2) + x.points[i % 2];
    const float *from =
        filter->data + point * panels_size(depth, filter->shape.outputs) + channels.start * depth;
    for (int64_t j = 0; factor && j < count; j += LANES)
      v_store(panels + j, v_fma(v_load(from + j), v_splat(factor), v_load(panels + j)));
  }
}

// The output that a row of the matrices stands for.
static Tile output_at(const Tile *tiles, int size, int64_t row) {
  Tile tile = tiles[row / size / size];
  return (Tile){tile.image, tile.y + row / size % size, tile.x + row % size};
}

static void store_output(const ConvF32 *conv, Tile at, Span channels, const float *sums) {
  ImageShape out = conv->output_shape;
  if (at.y >= out.height || at.x >= out.width) return;
  int64_t offset = pixel_offset(out, at.image, at.y, at.x) + channels.start;
  finish_row(epilogue_at(conv->epilogue, offset, channels.start), sums, conv->output + offset,
             span_size(channels));
}

int64_t LEVEL(direct_tiles_scratch)(const Filter *filter, int64_t count) {
  FilterShape shape = filter->shape;
  return STRIP * shape.inputs +
         count * filter->form * filter->form * (shape.inputs + shape.outputs);
}

void LEVEL(direct_tiles)(const ConvF32 *conv, const Tile *tiles, int64_t count, Span channels,
                         float *scratch) {
  int size = conv->filter.form;
  int64_t rows = count * size * size, depth = conv->filter.shape.inputs;
  int64_t columns = span_size(channels);
  float *panels = scratch, *pixels = panels + STRIP * depth, *sums = pixels + rows * depth;
  for (int tap = 0; tap < 9; tap++) {
    for (int64_t row = 0; row < rows; row++) {
      Tile at = output_at(tiles, size, row);
      const float *pixel = input_pixel(conv, at.image, at.y + tap / 3, at.x + tap % 3);
      if (pixel)
        copy_floats(pixels + row * depth, pixel, depth);
      else
        fill_floats(pixels + row * depth, 0, depth);
    }
    for (int64_t column = 0; column < columns; column += STRIP) {
      Span strip = span_at(channels.start + column, STRIP, channels.end);
      recover_tap(&conv->filter, tap, strip, panels);
      LEVEL(gemm)
      (&(Gemm){.rows = rows,
               .depth = depth,
               .columns = span_size(strip),
               .a = pixels,
               .b = packed_panels(panels, depth),
               .output = sums + column,
               .a_stride = depth,
               .output_stride = columns,
               .epilogue.residual = tap ? sums + column : NULL});
    }
  }
  for (int64_t row = 0; row < rows; row++)
    store_output(conv, output_at(tiles, size, row), channels, sums + row * columns);
}
