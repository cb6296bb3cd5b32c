// vector.h for AVX-512.
#pragma once

#include <immintrin.h>

typedef float Floats __attribute__((vector_size(64)));
typedef double Doubles __attribute__((vector_size(64)));
typedef int32_t Lanes __attribute__((vector_size(64)));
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
INLINE Floats v_max_signed(Floats a, Floats b) {
  return (Floats)_mm512_max_epi32((__m512i)a, (__m512i)b);
}
INLINE Floats v_max_unsigned(Floats a, Floats b) {
  return (Floats)_mm512_max_epu32((__m512i)a, (__m512i)b);
}
INLINE Floats v_floor(Floats x) { return _mm512_floor_ps(x); }
INLINE Floats v_ceil(Floats x) { return _mm512_ceil_ps(x); }
INLINE Floats v_round(Floats x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE Floats v_sqrt(Floats x) { return _mm512_sqrt_ps(x); }
INLINE Floats v_fraction(Floats x) { return _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF); }
enum { SCALES_BY_ANY = true };
INLINE Floats v_scale(Floats x, Floats n) { return _mm512_scalef_ps(x, n); }

INLINE Floats v_zip_low(Floats a, Floats b) {
  return _mm512_permutex2var_ps(
      a, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23), b);
}
INLINE Floats v_zip_high(Floats a, Floats b) {
  return _mm512_permutex2var_ps(
      a, _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), b);
}

INLINE Floats v_permute(Floats x, Lanes indices) {
  return _mm512_permutexvar_ps((__m512i)indices, x);
}
INLINE bool v_any(Lanes mask) { return _mm512_movepi32_mask((__m512i)mask); }
INLINE Floats v_load_f16(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }
INLINE void v_store_f16(void *to, Floats x) {
  _mm256_storeu_si256(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
INLINE Doubles v_fma_doubles(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }

#define SLEEF_FLOATS(name, ulps) Sleef_##name##f16_##ulps##avx512f
#define SLEEF_DOUBLES(name, ulps) Sleef_##name##d8_##ulps##avx512f

// Only these two need AVX512-BF16. A lane holds two numbers, and those of `first` come first.
INLINE Floats v_round_to_pairs(Floats first, Floats second) {
  __asm__("vcvtne2ps2bf16 %0, %1, %0" : "+v"(first) : "v"(second));
  return first;
}
INLINE Floats v_dot_pairs(Floats a, Floats b, Floats sums) {
  __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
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
INLINE Floats v_load_signed_bytes(const void *from, int64_t left, Floats flip) {
  __m128i bytes =
      left >= LANES ? _mm_loadu_si128(from) : _mm_maskz_loadu_epi8((1U << left) - 1, from);
  return (Floats)_mm512_cvtepi8_epi32(bytes ^ _mm512_castsi512_si128((__m512i)flip));
}

// The instructions that pack and unpack keep to their quarter of a vector.
INLINE __m512i v_transpose_quarters(__m512i words) {
  return _mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), words);
}
INLINE Floats v_nearest_integers(Floats x) { return (Floats)_mm512_cvtps_epi32(x); }
INLINE Floats v_narrow_to_bytes(const Floats *four) {
  __m512i first = _mm512_packs_epi32((__m512i)four[0], (__m512i)four[1]),
          second = _mm512_packs_epi32((__m512i)four[2], (__m512i)four[3]);
  return (Floats)v_transpose_quarters(_mm512_packs_epi16(first, second));
}
INLINE Floats v_max_bytes(Floats a, Floats b) {
  return (Floats)_mm512_max_epi8((__m512i)a, (__m512i)b);
}
INLINE void v_store_byte_run(void *to, Floats x, int64_t count, int most) {
  uint64_t mask = UINT64_MAX >> (64 - count);
  if (most <= 16)
    _mm_mask_storeu_epi8(to, mask, _mm512_castsi512_si128((__m512i)x));
  else if (most <= 32)
    _mm256_mask_storeu_epi8(to, mask, _mm512_castsi512_si256((__m512i)x));
  else
    _mm512_mask_storeu_epi8(to, mask, (__m512i)x);
}
INLINE Floats v_load_byte_run(const void *from, int64_t count) {
  return (Floats)_mm512_maskz_loadu_epi8(UINT64_MAX >> (64 - count), from);
}

// The table's pairs of bytes, picked by the upper 7 bits of the low byte of each pair in `x`.
INLINE __m512i v_pick_pairs(const __m512i *table, __m512i x) {
  __m512i index = _mm512_srli_epi16(x, 1);
  return _mm512_mask_blend_epi16(_mm512_test_epi16_mask(x, _mm512_set1_epi16(128)),
                                 _mm512_permutex2var_epi16(table[0], index, table[1]),
                                 _mm512_permutex2var_epi16(table[2], index, table[3]));
}
INLINE Floats v_map_bytes(const uint8_t *table, Floats bytes) {
  __m512i x = (__m512i)bytes, even = v_pick_pairs((const __m512i *)table, x),
          odd = v_pick_pairs((const __m512i *)table, _mm512_srli_epi16(x, 8));
  __m512i pairs = _mm512_set4_epi32(0x0e0e0c0c, 0x0a0a0808, 0x06060404, 0x02020000);
  __m512i which = pairs | (x & _mm512_set1_epi8(1));
  return (Floats)_mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(even, which),
                                          UINT64_C(0xaaaaaaaaaaaaaaaa), odd, which);
}
