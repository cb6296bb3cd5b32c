// vector.h for AVX-512.
#pragma once

#include <immintrin.h>

typedef float Floats __attribute__((vector_size(64)));
enum { LANES = 16, TILE_ROWS = 8, TILE_VECTORS = 3 };

INLINE Floats v_splat(float x) { return _mm512_set1_ps(x); }
INLINE Floats v_load_first(const float *from, int count) {
  return _mm512_maskz_loadu_ps((1U << count) - 1, from);
}
INLINE void v_store_first(float *to, Floats x, int count) {
  _mm512_mask_storeu_ps(to, (1U << count) - 1, x);
}

INLINE Floats v_fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Floats v_min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
INLINE Floats v_max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
INLINE Floats v_floor(Floats x) { return _mm512_floor_ps(x); }
INLINE Floats v_ceil(Floats x) { return _mm512_ceil_ps(x); }
INLINE Floats v_round(Floats x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE Floats v_sqrt(Floats x) { return _mm512_sqrt_ps(x); }
INLINE Floats v_scale(Floats x, Floats n) { return _mm512_scalef_ps(x, n); }

INLINE Floats v_zip_low(Floats a, Floats b) {
  return _mm512_permutex2var_ps(
      a, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23), b);
}
INLINE Floats v_zip_high(Floats a, Floats b) {
  return _mm512_permutex2var_ps(
      a, _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), b);
}

typedef uint8_t Operand;

// Only this instruction needs VNNI, and the dispatch asks for it.
INLINE Floats v_dot_integers(Floats a, Floats b, Floats sums) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}
INLINE Floats v_load_operands(const void *from, int64_t left, bool is_unsigned UNUSED, int offset) {
  __m512i bytes = _mm512_maskz_loadu_epi8(left < 64 ? (UINT64_C(1) << left) - 1 : UINT64_MAX, from);
  return (Floats)_mm512_sub_epi8(bytes, _mm512_set1_epi8((char)offset));
}
INLINE Floats v_load_bytes(const void *from, int64_t left) {
  return (Floats)_mm512_cvtepu8_epi32(left >= LANES ? _mm_loadu_si128(from)
                                                    : _mm_maskz_loadu_epi8((1U << left) - 1, from));
}
INLINE void v_store_bytes(void *to, Floats x, int64_t left) {
  __m128i bytes = _mm512_cvtepi32_epi8((__m512i)x);
  if (left >= LANES)
    _mm_storeu_si128(to, bytes);
  else
    _mm_mask_storeu_epi8(to, (1U << left) - 1, bytes);
}
