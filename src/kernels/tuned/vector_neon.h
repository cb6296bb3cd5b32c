// vector.h for 64-bit Arm.
#pragma once

#include <arm_neon.h>

typedef float32x4_t Floats;
enum { LANES = 4, TILE_ROWS = 8, TILE_VECTORS = 3 };

INLINE Floats v_splat(float x) { return vdupq_n_f32(x); }
INLINE Floats v_load_first(const float *from, int count) {
  return (Floats){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}
INLINE void v_store_first(float *to, Floats x, int count) {
  if (count > 0) to[0] = x[0];
  if (count > 1) to[1] = x[1];
  if (count > 2) to[2] = x[2];
}

INLINE Floats v_fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
INLINE Floats v_min(Floats a, Floats b) { return vminq_f32(a, b); }
INLINE Floats v_max(Floats a, Floats b) { return vmaxq_f32(a, b); }
INLINE Floats v_floor(Floats x) { return vrndmq_f32(x); }
INLINE Floats v_ceil(Floats x) { return vrndpq_f32(x); }
INLINE Floats v_round(Floats x) { return vrndnq_f32(x); }
INLINE Floats v_sqrt(Floats x) { return vsqrtq_f32(x); }

INLINE Floats v_power_of_two(int32x4_t n) { return (Floats)vshlq_n_s32(n + 127, 23); }
// In two halves, since 2^n itself may be out of range.
INLINE Floats v_scale(Floats x, Floats n) {
  int32x4_t whole = vcvtq_s32_f32(n), half = whole >> 1;
  return x * v_power_of_two(half) * v_power_of_two(whole - half);
}

INLINE Floats v_zip_low(Floats a, Floats b) { return vzip1q_f32(a, b); }
INLINE Floats v_zip_high(Floats a, Floats b) { return vzip2q_f32(a, b); }
