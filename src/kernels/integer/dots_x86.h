// dots.h for AVX-512 with VNNI, for AVX-VNNI, and for AVX2.
#pragma once

#include "kernels/tuned/vector.h"

INLINE Floats v_opaque(Floats x) {
  __asm__("" : "+v"(x));
  return x;
}

#if defined(__AVX512VNNI__)
typedef uint8_t Operand;

// An intrinsic would make GCC copy the sums.
INLINE Floats v_dot_integers(Floats inputs, Floats weights, Floats sums) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
  return sums;
}
INLINE Floats v_load_operands(const void *from, int64_t left, bool is_unsigned UNUSED, int offset) {
  __m512i bytes = _mm512_maskz_loadu_epi8(left < 64 ? (UINT64_C(1) << left) - 1 : UINT64_MAX, from);
  return (Floats)_mm512_sub_epi8(bytes, _mm512_set1_epi8((char)offset));
}
INLINE void v_interleave_operands(Floats *rows) {
  __m512i a = v_transpose_quarters((__m512i)rows[0]), b = v_transpose_quarters((__m512i)rows[1]),
          c = v_transpose_quarters((__m512i)rows[2]), d = v_transpose_quarters((__m512i)rows[3]);
  __m512i low_ab = _mm512_unpacklo_epi8(a, b), high_ab = _mm512_unpackhi_epi8(a, b),
          low_cd = _mm512_unpacklo_epi8(c, d), high_cd = _mm512_unpackhi_epi8(c, d);
  rows[0] = (Floats)_mm512_unpacklo_epi16(low_ab, low_cd);
  rows[1] = (Floats)_mm512_unpackhi_epi16(low_ab, low_cd);
  rows[2] = (Floats)_mm512_unpacklo_epi16(high_ab, high_cd);
  rows[3] = (Floats)_mm512_unpackhi_epi16(high_ab, high_cd);
}
INLINE Floats v_shuffle_bytes(Floats x, Floats indices) {
  return (Floats)_mm512_shuffle_epi8((__m512i)x, (__m512i)indices);
}

#else
INLINE Floats v_shuffle_bytes(Floats x, Floats indices) {
  return (Floats)_mm256_shuffle_epi8((__m256i)x, (__m256i)indices);
}

#if defined(__AVXVNNI__)
typedef uint8_t Operand;

INLINE Floats v_dot_integers(Floats inputs, Floats weights, Floats sums) {
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
  return sums;
}
INLINE Floats v_load_operands(const void *from, int64_t left, bool is_unsigned UNUSED, int offset) {
  return (Floats)_mm256_sub_epi8((__m256i)v_load_byte_run(from, left),
                                 _mm256_set1_epi8((char)offset));
}
// The instructions that pack and unpack keep to their half of a vector.
INLINE void v_interleave_operands(Floats *rows) {
  __m256i spread[4];
  UNROLL for (int r = 0; r < 4; r++) spread[r] =
      (__m256i)v_permute(rows[r], (Lanes){0, 2, 4, 6, 1, 3, 5, 7});
  __m256i low_ab = _mm256_unpacklo_epi8(spread[0], spread[1]),
          high_ab = _mm256_unpackhi_epi8(spread[0], spread[1]),
          low_cd = _mm256_unpacklo_epi8(spread[2], spread[3]),
          high_cd = _mm256_unpackhi_epi8(spread[2], spread[3]);
  rows[0] = (Floats)_mm256_unpacklo_epi16(low_ab, low_cd);
  rows[1] = (Floats)_mm256_unpackhi_epi16(low_ab, low_cd);
  rows[2] = (Floats)_mm256_unpacklo_epi16(high_ab, high_cd);
  rows[3] = (Floats)_mm256_unpackhi_epi16(high_ab, high_cd);
}

#else
typedef int16_t Operand; // AVX2's product of bytes saturates.

INLINE Floats v_dot_integers(Floats inputs, Floats weights, Floats sums) {
  // As one statement, so that the compiler does not gather more products than it has registers for.
  Floats products;
  __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
          : "+x"(sums), "=&x"(products)
          : "x"(inputs), "x"(weights));
  return sums;
}
INLINE Floats v_load_operands(const void *from, int64_t left, bool is_unsigned, int offset) {
  __m128i bytes = {0};
  copy_part(&bytes, from, left, sizeof bytes);
  __m256i wide = is_unsigned ? _mm256_cvtepu8_epi16(bytes) : _mm256_cvtepi8_epi16(bytes);
  return (Floats)_mm256_sub_epi16(wide, _mm256_set1_epi16((int16_t)offset));
}
INLINE void v_interleave_operands(Floats *rows) {
  __m256i a = _mm256_permute4x64_epi64((__m256i)rows[0], 0xd8),
          b = _mm256_permute4x64_epi64((__m256i)rows[1], 0xd8);
  rows[0] = (Floats)_mm256_unpacklo_epi16(a, b), rows[1] = (Floats)_mm256_unpackhi_epi16(a, b);
}
#endif
#endif

enum { HAS_UNSIGNED_INPUTS = sizeof(Operand) == 1 };
