// vector.h for AVX2 with FMA.
#pragma once

#include <immintrin.h>

typedef float Floats __attribute__((vector_size(32)));
typedef double Doubles __attribute__((vector_size(32)));
typedef int32_t Lanes __attribute__((vector_size(32)));
enum { LANES = 8, TILE_ROWS = 6, TILE_VECTORS = 2 };

INLINE Floats v_splat(float x) { return _mm256_set1_ps(x); }
INLINE Floats v_load_first(const float *from, int count) {
  __m256i indices = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32(count), indices));
}
// AMD's processors take long over a masked store.
INLINE void v_store_first(float *to, Floats x, int count) {
  __m128 rest = _mm256_castps256_ps128(x);
  if (count & 4) {
    _mm_storeu_ps(to, rest);
    to += 4, rest = _mm256_extractf128_ps(x, 1);
  }
  if (count & 2) {
    _mm_storeu_si64(to, _mm_castps_si128(rest));
    to += 2, rest = _mm_movehl_ps(rest, rest);
  }
  if (count & 1) _mm_store_ss(to, rest);
}

INLINE Floats v_fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats v_min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
INLINE Floats v_max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
INLINE Floats v_max_signed(Floats a, Floats b) {
  return (Floats)_mm256_max_epi32((__m256i)a, (__m256i)b);
}
INLINE Floats v_max_unsigned(Floats a, Floats b) {
  return (Floats)_mm256_max_epu32((__m256i)a, (__m256i)b);
}
INLINE Floats v_floor(Floats x) { return _mm256_floor_ps(x); }
INLINE Floats v_ceil(Floats x) { return _mm256_ceil_ps(x); }
INLINE Floats v_round(Floats x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE Floats v_sqrt(Floats x) { return _mm256_sqrt_ps(x); }

INLINE Floats v_power_of_two(__m256i n) {
  return (Floats)_mm256_slli_epi32(_mm256_add_epi32(n, _mm256_set1_epi32(127)), 23);
}
INLINE Floats v_fraction(Floats x) { return x - v_floor(x); }
enum { SCALES_BY_ANY = false };
// In two halves, since 2^n itself may be out of range.
INLINE Floats v_scale(Floats x, Floats n) {
  __m256i whole = _mm256_cvtps_epi32(n), half = _mm256_srai_epi32(whole, 1);
  return x * v_power_of_two(half) * v_power_of_two(_mm256_sub_epi32(whole, half));
}

INLINE Floats v_zip_low(Floats a, Floats b) {
  return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}
INLINE Floats v_zip_high(Floats a, Floats b) {
  return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

INLINE Floats v_permute(Floats x, Lanes indices) {
  return _mm256_permutevar8x32_ps(x, (__m256i)indices);
}
INLINE bool v_any(Lanes mask) { return _mm256_movemask_ps((Floats)mask); }
INLINE Floats v_load_f16(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }
INLINE void v_store_f16(void *to, Floats x) {
  _mm_storeu_si128(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
INLINE Doubles v_fma_doubles(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }

#define SLEEF_FLOATS(name, ulps) Sleef_##name##f8_##ulps##avx2
#define SLEEF_DOUBLES(name, ulps) Sleef_##name##d4_##ulps##avx2

INLINE Floats v_load_bytes(const void *from, int64_t left) {
  int64_t bytes = 0;
  copy_part(&bytes, from, left, LANES);
  return (Floats)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes));
}
INLINE void v_store_bytes(void *to, Floats x, int64_t left) {
  __m256i halves = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
  int64_t bytes = _mm_cvtsi128_si64(
      _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
  copy_part(to, &bytes, left, LANES);
}
INLINE Floats v_load_signed_bytes(const void *from, int64_t left, Floats flip) {
  int64_t bytes = 0;
  copy_part(&bytes, from, left, LANES);
  return (Floats)_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bytes) ^
                                      _mm256_castsi256_si128((__m256i)flip));
}

INLINE Floats v_nearest_integers(Floats x) { return (Floats)_mm256_cvtps_epi32(x); }
INLINE Floats v_narrow_to_bytes(const Floats *four) {
  __m256i first = _mm256_packs_epi32((__m256i)four[0], (__m256i)four[1]),
          second = _mm256_packs_epi32((__m256i)four[2], (__m256i)four[3]);
  return (Floats)_mm256_permutevar8x32_epi32(_mm256_packs_epi16(first, second),
                                             _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
INLINE Floats v_max_bytes(Floats a, Floats b) {
  return (Floats)_mm256_max_epi8((__m256i)a, (__m256i)b);
}
// A shuffle picks among 16 bytes, and gives 0 for an index whose top bit is set.
INLINE Floats v_map_bytes(const uint8_t *table, Floats bytes) {
  __m256i x = (__m256i)bytes, result = {0};
  UNROLL for (int i = 0; i < 16; i++, x = _mm256_sub_epi8(x, _mm256_set1_epi8(16))) result |=
      _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(((const __m128i *)table)[i]),
                          _mm256_adds_epu8(x, _mm256_set1_epi8(0x70)));
  return (Floats)result;
}
