// Dynamic quantization: each row of floats is rounded to 8 bits, by a scale of its own, and taken
// back to floats. It is what LiteRT's hybrid layers do to their inputs.
#pragma once

#include <math.h>

#include "kernels/level.h"
#include "kernels/scalar.h"

// A row that holds a NaN or an infinity becomes all NaN. The output may be the input.
typedef struct {
  int64_t rows, columns;
  bool is_asymmetric;
  const float *input;
  float *output;
} RoundingF32;

DECLARE_TUNED(void, rounding, const Cpu *cpu, const RoundingF32 *rounding);

// x becomes (clamp(round(x * factor + zero), -128, 127) - zero) * scale. Halves go away from zero,
// and the product is rounded before the sum, which `a * b + c` does not promise in C.
typedef struct {
  float factor, zero, scale;
} RowScale;

// For a row whose extremes, with 0 among them, are `low` and `high`, and differ. A symmetric scale
// takes the largest magnitude to 127, and an asymmetric one spreads the range over all 256 bytes.
// They call nothing, so that they can be vectorised.
static inline RowScale symmetric_scale(float low, float high) {
  float largest = -low > high ? -low : high;
  return (RowScale){INT8_MAX / largest, 0, largest / INT8_MAX};
}
static inline RowScale asymmetric_scale(float low, float high) {
  double scale = ((double)high - low) / UINT8_MAX, zero = INT8_MIN - low / scale;
  zero = trunc(zero + copysign(0x1.fffffffffffffp-2, zero));
  return (RowScale){1 / (float)scale, (float)zero, (float)scale};
}

static inline void plain_round_row(bool is_asymmetric, const float *x, int64_t count, float *y) {
  float low = 0, high = 0;
  bool is_finite = true;
  for (int64_t i = 0; i < count; i++)
    low = fminf(low, x[i]), high = fmaxf(high, x[i]), is_finite &= isfinite(x[i]) != 0;
  RowScale scale = {0, 0, is_finite ? 0 : NAN};
  if (is_finite && low != high)
    scale = (is_asymmetric ? asymmetric_scale : symmetric_scale)(low, high);
  for (int64_t i = 0; i < count; i++) {
    float step = roundf(fmaf(x[i], scale.factor, 0) + scale.zero);
    y[i] = (plain_clamp(step, INT8_MIN, INT8_MAX) - scale.zero) * scale.scale;
  }
}
