// The bits of an f32, rounded to bf16.
#pragma once

#include "kernels/tuned/vector.h"

// Ties go to even, and NaN stays NaN.
INLINE uint16_t round_to_bf16(uint32_t bits) {
  uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
  return ((bits & INT32_MAX) > 0x7f800000 ? bits | 0x400000 : rounded) >> 16;
}
