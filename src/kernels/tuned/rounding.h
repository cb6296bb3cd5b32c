// The parts of dynamic quantization (kernels/rounding.h) that hybrid layers share.
#pragma once

#include "kernels/rounding.h"
#include "kernels/tuned/vector.h"

RowScale LEVEL(scale_of_row)(const float *row, int64_t count, bool is_asymmetric);

// Neither rounded nor clamped.
INLINE Floats v_steps(Floats x, RowScale scale) {
  return v_fma(x, v_splat(scale.factor), v_zero()) + scale.zero;
}
