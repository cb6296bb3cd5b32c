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

// Adds the vector at `position` to the running sum of a row, and after each block moves that into
// `earlier`.
INLINE void accumulate(Floats *sum, double *earlier, Floats x, int64_t position) {
  *sum += x;
  if (__builtin_expect((position + LANES) % (512 * LANES) != 0, 1)) return;
  *earlier += v_sum_across(*sum)[0];
  *sum = v_zero();
}
