// Plain dynamic quantization.
#include "kernels/level.h"
#include "kernels/plain/scalar.h"

void LEVEL(rounding)(const Cpu *cpu UNUSED, const RoundingF32 *rounding) {
  for (int64_t row = 0; row < rounding->rows; row++) {
    const float *input = rounding->input + row * rounding->columns;
    float *output = rounding->output + row * rounding->columns, low = 0, high = 0;
    for (int64_t i = 0; i < rounding->columns; i++)
      low = fminf(low, input[i]), high = fmaxf(high, input[i]);
    RowScale scale = row_scale(rounding->is_asymmetric, low, high);
    for (int64_t i = 0; i < rounding->columns; i++) {
      float step = roundf(fmaf(input[i], scale.factor, 0) + scale.zero);
      output[i] =
          (plain_minimum(plain_maximum(step, INT8_MIN), INT8_MAX) - scale.zero) * scale.scale;
    }
  }
}
