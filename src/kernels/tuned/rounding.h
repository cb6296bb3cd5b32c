// The parts of dynamic quantization (kernels/rounding.h) that hybrid layers share.
#pragma once

#include "kernels/rounding.h"
#include "kernels/tuned/vector.h"

// For up to LANES rows, which follow each other.
typedef struct {
  Floats factors, zeros, scales;
} RowScales;

void LEVEL(scale_rows)(const float *rows, int64_t count, int64_t columns, bool is_asymmetric,
                       RowScales *scales);

INLINE RowScale scale_of_row(const RowScales *scales, int64_t row) {
  return (RowScale){scales->factors[row], scales->zeros[row], scales->scales[row]};
}

// Neither rounded nor clamped.
INLINE Floats v_steps(Floats x, RowScale scale) {
  return v_fma(x, v_splat(scale.factor), v_zero()) + scale.zero;
}
