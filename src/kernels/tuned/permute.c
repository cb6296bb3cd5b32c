// Transposition: of matrices, and of arrays of any rank.
//
// Squares of LANES by LANES elements are transposed in registers. An array is taken as a batch of
// matrices, and threads share bands of rows that are two cache lines high.
#include "kernels/permute.h"
#include "kernels/geometry.h"
#include "kernels/tuned/transpose.h"

// Interleaving the two halves of a square, once for each bit of an index, transposes it.
static void transpose_square(const float *from, int64_t from_stride, int64_t rows, int64_t columns,
                             float *to, int64_t to_stride) {
  Floats square[LANES], zipped[LANES];
  UNROLL for (int i = 0; i < LANES; i++) {
    square[i] = i < rows ? v_load_part(from + i * from_stride, columns) : v_zero();
  }
  UNROLL for (int width = LANES; width > 1; width /= 2) {
    UNROLL for (int i = 0; i < LANES / 2; i++) {
      zipped[2 * i] = v_zip_low(square[i], square[i + LANES / 2]);
      zipped[2 * i + 1] = v_zip_high(square[i], square[i + LANES / 2]);
    }
    UNROLL for (int i = 0; i < LANES; i++) square[i] = zipped[i];
  }
  UNROLL for (int j = 0; j < LANES; j++) {
    if (j < columns) v_store_part(to + j * to_stride, square[j], rows);
  }
}

void LEVEL(transpose)(const float *from, int64_t from_stride, int64_t rows, int64_t columns,
                      float *to, int64_t to_stride) {
  for (int64_t j = 0; j < columns; j += LANES)
    for (int64_t i = 0; i < rows; i += LANES)
      transpose_square(from + i * from_stride + j, from_stride, rows - i, columns - j,
                       to + j * to_stride + i, to_stride);
}

enum { BAND = 2 * LINE_FLOATS };

// The output as a batch of matrices. Their columns are its last axis. Their rows are the axis that
// is dense in the input or, if that is the last one too, the axis before it.
typedef struct {
  Shape batch;
  int64_t input_strides[MAX_RANK], output_strides[MAX_RANK];
  int64_t rows, columns, input_row_stride, input_column_stride, output_row_stride;
  const float *input;
  float *output;
} Matrices;

static void permute_bands(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const Matrices *m = context;
  int64_t bands = divide_up(m->rows, BAND);
  for (int64_t band = start; band < end; band++) {
    int64_t row = band % bands * BAND, rows = min_int(BAND, m->rows - row);
    const float *from = m->input + strided_offset(&m->batch, m->input_strides, band / bands) +
                        row * m->input_row_stride;
    float *to = m->output + strided_offset(&m->batch, m->output_strides, band / bands) +
                row * m->output_row_stride;
    if (m->input_column_stride != 1) {
      LEVEL(transpose)(from, m->input_column_stride, m->columns, rows, to, m->output_row_stride);
      continue;
    }
    for (int64_t i = 0; i < rows; i++)
      copy_floats(to + i * m->output_row_stride, from + i * m->input_row_stride, m->columns);
  }
}

void LEVEL(permute)(const Cpu *cpu, const Permute32 *permute) {
  Permute32 merged = *permute;
  merge_axes(&merged.shape, (int64_t *[]){merged.strides}, 1);
  const Shape *shape = &merged.shape;
  int last = shape->rank - 1, row_axis = last - 1;
  for (int axis = 0; axis < last; axis++)
    if (merged.strides[axis] == 1) row_axis = axis;

  Matrices m = {.rows = 1,
                .columns = shape->dims[last],
                .input_column_stride = last ? merged.strides[last] : 1,
                .input = (const float *)permute->input,
                .output = (float *)permute->output};
  for (int axis = 0; axis < last; axis++) {
    int64_t output_stride = shape_product(shape, axis + 1, shape->rank);
    if (axis == row_axis) {
      m.rows = shape->dims[axis];
      m.input_row_stride = merged.strides[axis];
      m.output_row_stride = output_stride;
    } else {
      m.input_strides[m.batch.rank] = merged.strides[axis];
      m.output_strides[m.batch.rank] = output_stride;
      m.batch.dims[m.batch.rank++] = shape->dims[axis];
    }
  }
  parallel_ranges(cpu->pool, shape_count(&m.batch) * divide_up(m.rows, BAND),
                  2 * min_int(m.rows, BAND) * m.columns, permute_bands, &m);
}
