// Dot products of a few rows with many. The vectors lie along the depth, so nothing is transposed,
// and the lanes of four sums are added up together at the end.
#include "kernels/tuned/dots.h"

// The first four lanes are the totals of the four vectors.
INLINE Floats sum_each(const Floats *four) {
  Floats even = v_zip_low(four[0], four[2]) + v_zip_high(four[0], four[2]);
  Floats odd = v_zip_low(four[1], four[3]) + v_zip_high(four[1], four[3]);
  Floats sums = v_zip_low(even, odd) + v_zip_high(even, odd);
  UNROLL for (int half = LANES / 2; half >= 4; half /= 2) sums +=
      v_permute(sums, v_lane_indices() ^ half);
  return sums;
}

INLINE void multiply_rows(int count, Rows few, Rows many, int64_t depth, float *output,
                          int64_t few_stride, int64_t many_stride) {
  for (int64_t first = 0; first < many.count; first += 4) {
    const float *rows[4];
    UNROLL for (int j = 0; j < 4; j++) rows[j] =
        many.data + min_int(first + j, many.count - 1) * many.stride;
    Floats sums[MAX_DOT_ROWS][4] = {0};
    for (int64_t k = 0; k < depth; k += LANES) {
      Floats loaded[4];
      UNROLL for (int j = 0; j < 4; j++) loaded[j] = v_load_part(rows[j] + k, depth - k);
      UNROLL for (int i = 0; i < count; i++) {
        Floats own = v_load_part(few.data + i * few.stride + k, depth - k);
        UNROLL for (int j = 0; j < 4; j++) sums[i][j] = v_fma(own, loaded[j], sums[i][j]);
      }
    }
    UNROLL for (int i = 0; i < count; i++) {
      Floats totals = sum_each(sums[i]);
      float *to = output + i * few_stride + first * many_stride;
      if (many_stride == 1 && first + 4 <= many.count)
        memcpy(to, &totals, 4 * sizeof(float));
      else
        for (int j = 0; j < min_int(4, many.count - first); j++) to[j * many_stride] = totals[j];
    }
  }
}

void LEVEL(dot_products)(Rows few, Rows many, int64_t depth, float *output, int64_t few_stride,
                         int64_t many_stride) {
  const int most = LANES == 8 ? 2 : MAX_DOT_ROWS; // AVX2 has 16 registers.
  for (; few.count > 0;
       few.count -= most, few.data += most * few.stride, output += most * few_stride)
    switch (min_int(few.count, most)) {
    case 1: multiply_rows(1, few, many, depth, output, few_stride, many_stride); break;
    case 2: multiply_rows(2, few, many, depth, output, few_stride, many_stride); break;
    case 3: multiply_rows(3, few, many, depth, output, few_stride, many_stride); break;
    default: multiply_rows(4, few, many, depth, output, few_stride, many_stride); break;
    }
}
