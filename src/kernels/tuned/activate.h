// Activations. Kernels clamp in registers, and apply the others to a block that they just stored.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/tuned/vector.h"

// In place, on `rows` runs of `columns` numbers that lie `stride` apart.
void LEVEL(activate)(Activation activation, float *data, int64_t rows, int64_t columns,
                     int64_t stride);

INLINE Floats clamp_in_registers(Activation activation, Floats x) {
  return activation.kind == ACTIVATION_CLAMP ? v_clamp(x, activation.low, activation.high) : x;
}

INLINE void activate_unless_clamp(Activation activation, float *data, int64_t rows, int64_t columns,
                                  int64_t stride) {
  if (activation.kind > ACTIVATION_CLAMP) LEVEL(activate)(activation, data, rows, columns, stride);
}

// Applies the whole epilogue to one row of sums.
INLINE void finish_row(Epilogue epilogue, const float *sums, float *output, int64_t count) {
  for (int64_t i = 0, left = count; left > 0; i += LANES, left -= LANES) {
    Floats sum = v_load_part(sums + i, left);
    if (epilogue.bias) sum += v_load_part(epilogue.bias + i, left);
    if (epilogue.residual) sum += v_load_part(epilogue.residual + i, left);
    v_store_part(output + i, sum, left);
  }
  LEVEL(activate)(epilogue.activation, output, 1, count, 0);
}

// The same epilogue for a block of the output that starts at `offset`, which is in `channel`.
INLINE Epilogue epilogue_at(Epilogue epilogue, int64_t offset, int64_t channel) {
  if (epilogue.bias) epilogue.bias += channel;
  if (epilogue.residual) epilogue.residual += offset;
  return epilogue;
}
