// Dynamic quantization, in two passes over each row: one for its extremes, and one to round it.
#include "kernels/tuned/rounding.h"

RowScale LEVEL(scale_of_row)(const float *row, int64_t count, bool is_asymmetric) {
  enum { CHAINS = 4 }; // Independent ones, to hide the latency.
  // `spoilt` stays 0 while the numbers are finite.
  Floats lows[CHAINS] = {0}, highs[CHAINS] = {0}, spoilt[CHAINS] = {0};
  int64_t i = 0;
  for (; i + CHAINS * LANES <= count; i += CHAINS * LANES) {
    UNROLL for (int k = 0; k < CHAINS; k++) {
      Floats x = v_load(row + i + k * LANES);
      lows[k] = v_min(x, lows[k]), highs[k] = v_max(x, highs[k]);
      spoilt[k] = v_fma(x, v_zero(), spoilt[k]);
    }
  }
  for (; i < count; i += LANES) {
    Floats x = v_load_part(row + i, count - i);
    lows[0] = v_min(x, lows[0]), highs[0] = v_max(x, highs[0]);
    spoilt[0] = v_fma(x, v_zero(), spoilt[0]);
  }
  UNROLL for (int k = 1; k < CHAINS; k++) {
    lows[0] = v_min(lows[k], lows[0]), highs[0] = v_max(highs[k], highs[0]);
    spoilt[0] += spoilt[k];
  }
  if (v_any(v_is_nan(spoilt[0]))) return SPOILT_ROW;
  return row_scale(is_asymmetric, -v_max_across(-lows[0])[0], v_max_across(highs[0])[0]);
}

static void round_rows(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const RoundingF32 rounding = *(const RoundingF32 *)context;
  for (int64_t row = start; row < end; row++) {
    const float *input = rounding.input + row * rounding.columns;
    float *output = rounding.output + row * rounding.columns;
    RowScale scale = LEVEL(scale_of_row)(input, rounding.columns, rounding.is_asymmetric);
    for (int64_t i = 0, left = rounding.columns; left > 0; i += LANES, left -= LANES) {
      Floats steps = v_round_away(v_steps(v_load_part(input + i, left), scale));
      v_store_part(output + i, (v_clamp(steps, INT8_MIN, INT8_MAX) - scale.zero) * scale.scale,
                   left);
    }
  }
}

void LEVEL(rounding)(const Cpu *cpu, const RoundingF32 *rounding) {
  parallel_ranges(cpu->pool, rounding->rows, 8 * rounding->columns, round_rows, (void *)rounding);
}
