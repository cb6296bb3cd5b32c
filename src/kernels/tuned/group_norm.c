// Group and instance normalisation. One pass over an image finds its moments, and a second, which
// finds it in the cache if it fits, writes the result.
//
// The moments of a few rows are taken in registers, about their own mean, and merged by the formula
// of Chan, Golub and LeVeque. So a large mean costs no digits. Bands of rows are merged in f64.
#include "kernels/group_norm.h"

#include "kernels/tuned/activate.h"

enum { BLOCK_ROWS = 16, BAND_ROWS = 64 * BLOCK_ROWS, ACTIVATED_FLOATS = 2048 };

// One image as a matrix. A row is several pixels, if that fills its vectors better.
typedef struct {
  const GroupNormF32 *norm;
  int64_t rows, columns, stride, bands;
  const float *input;
  float *output;
  // Rows of `stride` floats: three for the result's terms, and two for the moments of each band.
  float *scratch;
} Image;

enum { MEANS, FACTORS, OFFSETS, MOMENTS };

static Image image_of(const GroupNormF32 *norm) {
  Image image = {norm, norm->pixels, .columns = norm->groups * norm->group_size};
  while (image.columns % LANES && image.columns < 4 * LANES && image.rows % 2 == 0)
    image.rows /= 2, image.columns *= 2;
  image.stride = round_up(image.columns, LINE_FLOATS);
  image.bands = divide_up(image.rows, BAND_ROWS);
  return image;
}

static float *scratch_row(const Image *image, int64_t row) {
  return image->scratch + row * image->stride;
}

// Merges `count` rows into the means and the sums of squared deviations of the `before` ones.
INLINE void add_block(const Image *image, const float *block, int count, int64_t before,
                      float *means, float *squares) {
  const int64_t columns = image->columns;
  const float share = (float)count / (float)(before + count), weight = (float)before * share;
  FOR_VECTORS(columns, {
    Floats x[BLOCK_ROWS], first = v_load_part(block + i, left), sum = v_zero(), own = v_zero();
    UNROLL for (int r = 0; r < BLOCK_ROWS; r++) {
      x[r] = r < count ? v_load_part(block + r * columns + i, left) - first : v_zero();
      sum += x[r];
    }
    Floats shift = sum * (1 / (float)count);
    UNROLL for (int r = 0; r < BLOCK_ROWS; r++) if (r < count) own +=
        (x[r] - shift) * (x[r] - shift);
    Floats mean = before ? v_load(means + i) : first, distance = first - mean + shift;
    v_store(means + i, mean + distance * share);
    v_store(squares + i, before ? v_load(squares + i) + own + distance * distance * weight : own);
  });
}

static void measure_bands(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Image *image = context;
  for (int64_t band = start; band < end; band++) {
    float *means = scratch_row(image, MOMENTS + 2 * band), *squares = means + image->stride;
    int64_t rows = min_int(BAND_ROWS, image->rows - band * BAND_ROWS), row = 0;
    const float *input = image->input + band * BAND_ROWS * image->columns;
    for (; row + BLOCK_ROWS <= rows; row += BLOCK_ROWS)
      add_block(image, input + row * image->columns, BLOCK_ROWS, row, means, squares);
    if (row < rows)
      add_block(image, input + row * image->columns, (int)(rows - row), row, means, squares);
  }
}

// Sums over a group the distances from `centre`, or with `squared` their squares.
INLINE double sum_group(const Image *image, int64_t group, double centre, bool squared) {
  const int64_t size = image->norm->group_size, channels = image->norm->groups * size;
  double total = 0;
  for (int64_t band = 0; band < image->bands; band++) {
    const float *means = scratch_row(image, MOMENTS + 2 * band), *squares = means + image->stride;
    double rows = (double)min_int(BAND_ROWS, image->rows - band * BAND_ROWS);
    for (int64_t first = group * size; first < image->columns; first += channels)
      for (int64_t i = first; i < first + size; i++) {
        double distance = means[i] - centre;
        total += squared ? squares[i] + rows * distance * distance : rows * distance;
      }
  }
  return total;
}

static void set_terms(const Image *image) {
  const GroupNormF32 *norm = image->norm;
  const int64_t size = norm->group_size, channels = norm->groups * size;
  const double share = 1 / ((double)norm->pixels * (double)size);
  for (int64_t group = 0; group < norm->groups; group++) {
    double mean = sum_group(image, group, 0, false) * share;
    float factor = 1 / sqrtf((float)(sum_group(image, group, mean, true) * share) + norm->epsilon);
    for (int64_t channel = group * size; channel < (group + 1) * size; channel++)
      for (int64_t i = channel; i < image->columns; i += channels) {
        scratch_row(image, MEANS)[i] = (float)mean;
        scratch_row(image, FACTORS)[i] = norm->scale ? factor * norm->scale[channel] : factor;
        scratch_row(image, OFFSETS)[i] = norm->offset ? norm->offset[channel] : 0;
      }
  }
}

static void write_rows(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Image *image = context;
  const Activation activation = image->norm->activation;
  const int64_t columns = image->columns, step = divide_up(ACTIVATED_FLOATS, columns);
  const float *means = scratch_row(image, MEANS), *factors = scratch_row(image, FACTORS),
              *offsets = scratch_row(image, OFFSETS);
  for (; start < end; start += step) {
    const int64_t rows = min_int(step, end - start);
    const float *input = image->input + start * columns;
    float *block = image->output + start * columns;
    for (float *output = block; output < block + rows * columns;
         input += columns, output += columns)
      FOR_VECTORS(columns, {
        Floats x = v_load_part(input + i, left) - v_load_part(means + i, left);
        x = v_fma(x, v_load_part(factors + i, left), v_load_part(offsets + i, left));
        v_store_part(output + i, clamp_in_registers(activation, x), left);
      });
    activate_unless_clamp(activation, block, 1, rows * columns, 0);
  }
}

typedef struct {
  Image first;
  ThreadPool *pool; // For each image, unless the images are what is shared out.
} Batch;

static int64_t scratch_size(const Image *image) {
  return (MOMENTS + 2 * image->bands) * image->stride;
}

static void normalise_images(void *context, int64_t start, int64_t end, int slot) {
  const Batch *batch = context;
  for (int64_t index = start; index < end; index++) {
    Image image = batch->first;
    image.input += index * image.rows * image.columns;
    image.output += index * image.rows * image.columns;
    image.scratch += slot * scratch_size(&image);
    parallel_ranges(batch->pool, image.bands, 4 * BAND_ROWS * image.columns, measure_bands, &image);
    set_terms(&image);
    parallel_ranges(batch->pool, image.rows, 4 * image.columns, write_rows, &image);
  }
}

static bool shares_images(const Cpu *cpu, const GroupNormF32 *norm) {
  return norm->images >= thread_pool_size(cpu->pool);
}

size_t LEVEL(group_norm_scratch)(const Cpu *cpu, const GroupNormF32 *norm) {
  Image image = image_of(norm);
  return (shares_images(cpu, norm) ? thread_pool_size(cpu->pool) : 1) * scratch_size(&image) *
         sizeof(float);
}

void LEVEL(group_norm)(const Cpu *cpu, const GroupNormF32 *norm, void *scratch) {
  Batch batch = {image_of(norm), shares_images(cpu, norm) ? NULL : cpu->pool};
  batch.first.input = norm->input, batch.first.output = norm->output, batch.first.scratch = scratch;
  parallel_ranges(batch.pool ? NULL : cpu->pool, norm->images,
                  8 * batch.first.rows * batch.first.columns, normalise_images, &batch);
}
