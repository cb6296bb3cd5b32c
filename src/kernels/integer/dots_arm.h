// dots.h for 64-bit Arm, with its dot product of signed bytes and without.
#pragma once

#include "kernels/tuned/vector.h"

enum { HAS_UNSIGNED_INPUTS = false };

INLINE Floats v_opaque(Floats x) {
  __asm__("" : "+w"(x));
  return x;
}
INLINE Floats v_shuffle_bytes(Floats x, Floats indices) {
  return (Floats)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)indices);
}

#ifdef __ARM_FEATURE_DOTPROD
typedef int8_t Operand;

INLINE Floats v_dot_integers(Floats inputs, Floats weights, Floats sums) {
  return (Floats)vdotq_s32((int32x4_t)sums, (int8x16_t)weights, (int8x16_t)inputs);
}
INLINE Floats v_load_operands(const void *from, int64_t left, bool is_unsigned UNUSED, int offset) {
  return (Floats)((uint8x16_t)v_load_byte_run(from, left) - (uint8_t)offset);
}
INLINE void v_interleave_operands(Floats *rows) {
  uint8x16x2_t ab = vzipq_u8((uint8x16_t)rows[0], (uint8x16_t)rows[1]),
               cd = vzipq_u8((uint8x16_t)rows[2], (uint8x16_t)rows[3]);
  UNROLL for (int half = 0; half < 2; half++) {
    uint16x8x2_t words = vzipq_u16((uint16x8_t)ab.val[half], (uint16x8_t)cd.val[half]);
    rows[2 * half] = (Floats)words.val[0], rows[2 * half + 1] = (Floats)words.val[1];
  }
}

#else
typedef int16_t Operand;

INLINE Floats v_dot_integers(Floats inputs, Floats weights, Floats sums) {
  int16x8_t x = (int16x8_t)inputs, y = (int16x8_t)weights;
  int32x4_t pairs = vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
  return (Floats)vaddq_u32((uint32x4_t)sums, (uint32x4_t)pairs);
}
INLINE Floats v_load_operands(const void *from, int64_t left, bool is_unsigned, int offset) {
  uint8x8_t bytes = {0};
  copy_part(&bytes, from, left, sizeof bytes);
  int16x8_t wide = is_unsigned ? (int16x8_t)vmovl_u8(bytes) : vmovl_s8((int8x8_t)bytes);
  return (Floats)(wide - (int16_t)offset);
}
INLINE void v_interleave_operands(Floats *rows) {
  int16x8_t a = (int16x8_t)rows[0], b = (int16x8_t)rows[1];
  rows[0] = (Floats)vzip1q_s16(a, b), rows[1] = (Floats)vzip2q_s16(a, b);
}
#endif
