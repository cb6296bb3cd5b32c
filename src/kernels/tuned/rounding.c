// Dynamic quantization, in two passes over each row: one for its extremes, and one to round it.
#include "kernels/tuned/rounding.h"

// Lane i gets the largest of the vector i. It overwrites the vectors.
INLINE Floats largest_of_each(bool is_signed, Floats *vectors) {
  UNROLL for (int half = LANES / 2; half; half /= 2) {
    UNROLL for (int i = 0; i < half; i++) {
      Floats low = v_zip_low(vectors[i], vectors[i + half]);
      Floats high = v_zip_high(vectors[i], vectors[i + half]);
      vectors[i] = is_signed ? v_max_signed(low, high) : v_max_unsigned(low, high);
    }
  }
  return vectors[0];
}

// As signed integers, floats are largest at their positive end, and as unsigned ones at their
// negative end. NaN lies beyond both.
void LEVEL(scale_rows)(const float *rows, int64_t count, int64_t columns, bool is_asymmetric,
                       RowScales *scales) {
  Floats each_low[LANES], each_high[LANES];
  for (int64_t row = 0; row < LANES; row++) {
    Floats low = v_splat(-0.0F), high = v_zero();
    FOR_VECTORS(row < count ? columns : 0, {
      Floats x = v_load_part(rows + row * columns + i, left);
      low = v_max_unsigned(low, x), high = v_max_signed(high, x);
    });
    each_low[row] = low, each_high[row] = high;
  }
  float lows[LANES], highs[LANES], factors[LANES], zeros[LANES], steps[LANES];
  Floats low = largest_of_each(false, each_low), high = largest_of_each(true, each_high);
  v_store(lows, low), v_store(highs, high);
  if (is_asymmetric) {
    SIMD for (int row = 0; row < LANES; row++) {
      RowScale scale = asymmetric_scale(lows[row], highs[row]);
      factors[row] = scale.factor, zeros[row] = scale.zero, steps[row] = scale.scale;
    }
  } else {
    SIMD for (int row = 0; row < LANES; row++) {
      RowScale scale = symmetric_scale(lows[row], highs[row]);
      factors[row] = scale.factor, zeros[row] = scale.zero, steps[row] = scale.scale;
    }
  }
  Floats zero_unless_spoilt = low * 0 + high * 0;
  Lanes is_plain = (zero_unless_spoilt == 0) & (low != high);
  *scales = (RowScales){v_select(is_plain, v_load(factors), v_zero()),
                        v_select(is_plain, v_load(zeros), v_zero()),
                        v_select(is_plain, v_load(steps), zero_unless_spoilt)};
}

static void round_rows(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const RoundingF32 rounding = *(const RoundingF32 *)context;
  RowScales scales;
  for (int64_t row = start; row < end; row++) {
    const float *input = rounding.input + row * rounding.columns;
    float *output = rounding.output + row * rounding.columns;
    if ((row - start) % LANES == 0) LEVEL(scale_rows)
    (input, min_int(end - row, LANES), rounding.columns, rounding.is_asymmetric, &scales);
    RowScale scale = scale_of_row(&scales, (row - start) % LANES);
    FOR_VECTORS(rounding.columns, {
      Floats steps = v_round_away(v_steps(v_load_part(input + i, left), scale));
      v_store_part(output + i, (v_clamp(steps, INT8_MIN, INT8_MAX) - scale.zero) * scale.scale,
                   left);
    });
  }
}

void LEVEL(rounding)(const Cpu *cpu, const RoundingF32 *rounding) {
  parallel_ranges(cpu->pool, rounding->rows, 8 * rounding->columns, round_rows, (void *)rounding);
}
