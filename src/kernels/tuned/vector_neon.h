// vector.h for 64-bit Arm.
#pragma once

#include <arm_neon.h>

typedef float32x4_t Floats;
typedef float64x2_t Doubles;
typedef int32_t Lanes __attribute__((vector_size(16)));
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
INLINE Floats v_max_signed(Floats a, Floats b) {
  return (Floats)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}
INLINE Floats v_max_unsigned(Floats a, Floats b) {
  return (Floats)vmaxq_u32((uint32x4_t)a, (uint32x4_t)b);
}
INLINE Floats v_floor(Floats x) { return vrndmq_f32(x); }
INLINE Floats v_ceil(Floats x) { return vrndpq_f32(x); }
INLINE Floats v_round(Floats x) { return vrndnq_f32(x); }
INLINE Floats v_sqrt(Floats x) { return vsqrtq_f32(x); }

INLINE Floats v_power_of_two(int32x4_t n) { return (Floats)vshlq_n_s32(n + 127, 23); }
INLINE Floats v_fraction(Floats x) { return x - v_floor(x); }
enum { SCALES_BY_ANY = false };
// In two halves, since 2^n itself may be out of range.
INLINE Floats v_scale(Floats x, Floats n) {
  int32x4_t whole = vcvtq_s32_f32(n), half = whole >> 1;
  return x * v_power_of_two(half) * v_power_of_two(whole - half);
}

INLINE Floats v_zip_low(Floats a, Floats b) { return vzip1q_f32(a, b); }
INLINE Floats v_zip_high(Floats a, Floats b) { return vzip2q_f32(a, b); }

INLINE Floats v_permute(Floats x, Lanes indices) {
  return (Floats)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)(indices * 0x04040404 + 0x03020100));
}
INLINE bool v_any(Lanes mask) { return vmaxvq_u32((uint32x4_t)mask); }
INLINE Floats v_load_f16(const void *from) { return vcvt_f32_f16((float16x4_t)vld1_u8(from)); }
INLINE void v_store_f16(void *to, Floats x) { vst1_u8(to, (uint8x8_t)vcvt_f16_f32(x)); }
INLINE Doubles v_fma_doubles(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }

#define SLEEF_FLOATS(name, ulps) Sleef_##name##f4_##ulps##advsimd
#define SLEEF_DOUBLES(name, ulps) Sleef_##name##d2_##ulps##advsimd

INLINE Floats v_load_bytes(const void *from, int64_t left) {
  uint8x8_t bytes = {0};
  copy_part(&bytes, from, left, LANES);
  return (Floats)vmovl_u16(vget_low_u16(vmovl_u8(bytes)));
}
INLINE void v_store_bytes(void *to, Floats x, int64_t left) {
  uint16x4_t narrow = vmovn_u32((uint32x4_t)x);
  uint8x8_t bytes = vmovn_u16(vcombine_u16(narrow, narrow));
  copy_part(to, &bytes, left, LANES);
}
INLINE Floats v_load_signed_bytes(const void *from, int64_t left, Floats flip) {
  int8x8_t bytes = {0};
  copy_part(&bytes, from, left, LANES);
  return (Floats)vmovl_s16(vget_low_s16(vmovl_s8(bytes ^ vget_low_s8((int8x16_t)flip))));
}

INLINE Floats v_nearest_integers(Floats x) { return (Floats)vcvtnq_s32_f32(x); }
INLINE Floats v_narrow_to_bytes(const Floats *four) {
  int16x8_t first = vqmovn_high_s32(vqmovn_s32((int32x4_t)four[0]), (int32x4_t)four[1]),
            second = vqmovn_high_s32(vqmovn_s32((int32x4_t)four[2]), (int32x4_t)four[3]);
  return (Floats)vqmovn_high_s16(vqmovn_s16(first), second);
}
INLINE Floats v_max_bytes(Floats a, Floats b) {
  return (Floats)vmaxq_s8((int8x16_t)a, (int8x16_t)b);
}
INLINE Floats v_map_bytes(const uint8_t *table, Floats bytes) {
  uint8x16_t x = (uint8x16_t)bytes, result = {0};
  UNROLL for (int i = 0; i < 4; i++, x -= 64) result =
      vqtbx4q_u8(result, vld1q_u8_x4(table + 64 * i), x);
  return (Floats)result;
}
