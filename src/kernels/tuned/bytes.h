// Vectors of 8-bit numbers.
#pragma once

#include "kernels/tuned/vector.h"

// Adding it to a number below 2^22 rounds that to a whole one, and leaves it in the lowest bits.
static const float ROUNDER = 0x1.8p23F;

INLINE Floats v_splat_byte(int byte) {
  return (Floats)((Lanes){0} + (int32_t)(0x01010101U * (uint8_t)byte));
}

// The `left` or LANES bytes at `from`, less `zero`.
INLINE Floats v_load_quantized(const void *from, int64_t left, bool is_unsigned, int zero) {
  // With its top bit flipped, a signed byte is an unsigned one that is larger by 128.
  int flip = is_unsigned ? 0 : 128;
  Lanes bytes = (Lanes)v_load_bytes(from, left) ^ ((Lanes)v_splat(ROUNDER) | flip);
  return (Floats)bytes - (ROUNDER + (float)(flip + zero));
}

INLINE void dequantize(float *to, const void *from, int64_t count, bool is_unsigned, int zero) {
  for (int64_t i = 0; i < count; i += LANES)
    v_store_part(to + i, v_load_quantized((const char *)from + i, count - i, is_unsigned, zero),
                 count - i);
}
