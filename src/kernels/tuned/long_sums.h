// Keeps the digits of long sums.
//
// An f32 sum of n terms of one sign loses up to n / 2^26 of its value, which is 1% at a million.
// So a long sum is cut into blocks, which are summed in f32 at full speed, and the blocks' sums are
// added up in f64.
#pragma once

#include "kernels/tuned/vector.h"

enum {
  LONG_SUM = 8192,   // A sum of more terms than this is cut,
  BLOCK_TERMS = 2048 // into blocks of this many.
};

// In these two, `totals` is a dense matrix, and the rows of `sums` lie `stride` apart.

INLINE void add_to_totals(double *totals, const float *sums, int64_t rows, int64_t columns,
                          int64_t stride) {
  for (int64_t row = 0; row < rows; row++, totals += columns, sums += stride) {
#pragma omp simd
    for (int64_t i = 0; i < columns; i++) totals[i] += sums[i];
  }
}

INLINE void store_totals(float *sums, const double *totals, int64_t rows, int64_t columns,
                         int64_t stride) {
  for (int64_t row = 0; row < rows; row++, totals += columns, sums += stride) {
#pragma omp simd
    for (int64_t i = 0; i < columns; i++) sums[i] = (float)totals[i];
  }
}
