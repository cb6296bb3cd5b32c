// Transposition of matrices. Squares of LANES by LANES elements are transposed in registers.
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
