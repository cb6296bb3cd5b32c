// The thin layer that the tuned kernels are written over.
//
// `Floats` holds LANES numbers and takes C's operators, with a scalar on either side. Comparisons
// give `Lanes`, all ones where they hold. The header of each instruction set adds:
//
//   TILE_ROWS, TILE_VECTORS       the largest block of sums that its registers hold
//   v_splat(x)                    x in every lane
//   v_load_first(p, count)        fewer than LANES numbers, then zeros
//   v_store_first(p, x, count)    its inverse
//   v_fma(a, b, c)                a * b + c, rounded once
//   v_min(a, b), v_max(a, b)      NaN if `b` is
//   v_max_signed(a, b), v_max_unsigned          of their bits, as integers
//   v_floor, v_ceil, v_round, v_sqrt
//   v_scale(x, n)                 x * 2^n, for whole n from -250 to 250
//   SCALES_BY_ANY                 whether v_scale takes any n, and rounds it down
//   v_fraction(x)                 x - floor(x)
//   v_zip_low(a, b), v_zip_high   one half of each, interleaved
//   v_permute(x, indices)         the lanes of `x` at those indices
//   v_any(mask)                   whether it holds in any lane
//   v_load_f16(p), v_store_f16    LANES numbers that lie in memory as f16
//   v_fma_doubles(a, b, c)        on `Doubles`, which are half as many
//   SLEEF_FLOATS(name, ulps), SLEEF_DOUBLES    the name of a function of the SLEEF library
//
// and for integers, which lie in the bits of `Floats`:
//
//   v_load_bytes(p, left)         an unsigned byte in each lane; v_store_bytes stores the lowest
//   v_load_signed_bytes(p, left, flip)   a signed one, after an exclusive or with a byte of `flip`
//   v_nearest_integers(x)         the least one for a number that is too low
//   v_narrow_to_bytes(four)       four vectors of integers as one of signed bytes, saturated
//   v_max_bytes(a, b)             of signed ones
//   v_map_bytes(table, x)         of 256 bytes, aligned as a vector
//   v_load_byte_run(p, count)     from 1 byte to a whole vector
//   v_store_byte_run(p, x, count, most)  from 1 to `most` bytes, where `most` is a constant
#pragma once

#include <math.h>

#include "kernels/level.h"

// Functions marked so are templates: their constant arguments unroll loops over registers.
#define INLINE static inline __attribute__((always_inline))
#ifndef UNROLL
#define UNROLL _Pragma("GCC unroll 32")
#endif
// The compiler vectorises a loop that follows this.
#define SIMD _Pragma("omp simd")

// The first `left` bytes of a whole that has `size`. The usual case compiles to a single move.
INLINE void copy_part(void *to, const void *from, int64_t left, int size) {
  if (left >= size)
    memcpy(to, from, size);
  else
    memcpy(to, from, left);
}

#if defined(__AVX512F__)
#include "kernels/tuned/vector_avx512.h"
#elif defined(__AVX2__)
#include "kernels/tuned/vector_avx2.h"
#else
#include "kernels/tuned/vector_neon.h"
#endif

typedef uint32_t Bits __attribute__((vector_size(sizeof(Floats))));

#ifndef __AVX512F__ // It has masks for these.
INLINE void v_store_byte_run(void *to, Floats x, int64_t count, int most) {
  copy_part(to, &x, count, most);
}
INLINE Floats v_load_byte_run(const void *from, int64_t count) {
  Floats bytes = {0};
  copy_part(&bytes, from, count, sizeof bytes);
  return bytes;
}
#endif

// Calls X(rows, vectors) for each shape of tile up to the largest.
// clang-format off
#define UP_TO_6_ROWS(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v)
#define UP_TO_8_ROWS(X, v) UP_TO_6_ROWS(X, v) X(7, v) X(8, v)
#if defined(__AVX2__) && !defined(__AVX512F__)
#define TILE_SHAPES(X) UP_TO_6_ROWS(X, 1) UP_TO_6_ROWS(X, 2)
#else
#define TILE_SHAPES(X) UP_TO_8_ROWS(X, 1) UP_TO_8_ROWS(X, 2) UP_TO_8_ROWS(X, 3)
#endif
// clang-format on

#ifdef __AVX512F__
enum { HAS_BF16 = true };
#else
enum { HAS_BF16 = false };
Floats v_dot_pairs(Floats a, Floats b, Floats sums); // No call of it is left to link.
#endif

typedef float UnalignedFloats __attribute__((vector_size(sizeof(Floats)), aligned(4), may_alias));

enum { LINE_FLOATS = 16 }; // In a cache line.

// A stride of at least `count` floats that keeps rows out of each other's sets in the cache.
INLINE int64_t odd_lines(int64_t count) {
  return (divide_up(count, LINE_FLOATS) | 1) * LINE_FLOATS;
}

INLINE Floats v_zero(void) { return (Floats){0}; }
INLINE Floats v_load(const float *from) { return *(const UnalignedFloats *)from; }
INLINE void v_store(float *to, Floats x) { *(UnalignedFloats *)to = x; }

// These two touch no more than the `left` numbers that remain of an array.
INLINE Floats v_load_part(const float *from, int64_t left) {
  return __builtin_expect(left >= LANES, 1) ? v_load(from) : v_load_first(from, (int)left);
}
INLINE void v_store_part(float *to, Floats x, int64_t left) {
  if (__builtin_expect(left >= LANES, 1))
    v_store(to, x);
  else
    v_store_first(to, x, (int)left);
}

INLINE Floats v_load_f16_part(const uint16_t *from, int64_t left) {
  if (__builtin_expect(left >= LANES, 1)) return v_load_f16(from);
  Floats bytes = v_load_byte_run(from, 2 * left);
  return v_load_f16(&bytes);
}

INLINE Lanes v_lane_indices(void) {
  static const int32_t indices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return (Lanes)v_load((const float *)indices);
}
INLINE Floats v_select(Lanes mask, Floats yes, Floats no) {
  return (Floats)((mask & (Lanes)yes) | (~mask & (Lanes)no));
}
// The first `left` lanes of `x`, and `filler` in the others.
INLINE Floats v_keep_part(Floats x, int64_t left, float filler) {
  return left >= LANES ? x : v_select(v_lane_indices() < (int)left, x, v_splat(filler));
}

INLINE Floats v_abs(Floats x) { return (Floats)((Lanes)x & INT32_MAX); }
// For a `magnitude` whose own sign is clear.
INLINE Floats v_with_sign(Floats magnitude, Floats sign) {
  return (Floats)((Lanes)magnitude | ((Lanes)sign & INT32_MIN));
}
// Halves go away from zero. Adding a whole half would round the float just below it up to 1.
INLINE Floats v_round_away(Floats x) { return v_with_sign(v_floor(v_abs(x) + 0x1.fffffep-2F), x); }
INLINE Floats v_clamp(Floats x, float low, float high) {
  return v_min(v_splat(high), v_max(v_splat(low), x));
}
INLINE Floats v_saturate(Floats x) { return v_clamp(x, -__FLT_MAX__, __FLT_MAX__); }
// NOLINTNEXTLINE(misc-redundant-expression)
INLINE Lanes v_is_nan(Floats x) { return x != x; }
// NaN if either operand is.
INLINE Floats v_minimum(Floats a, Floats b) { return v_select(v_is_nan(a), a, v_min(a, b)); }
INLINE Floats v_maximum(Floats a, Floats b) { return v_select(v_is_nan(a), a, v_max(a, b)); }

// Each lane gets the sum, or the largest, of all.
INLINE Floats v_sum_across(Floats x) {
  UNROLL for (int half = LANES / 2; half; half /= 2) x += v_permute(x, v_lane_indices() ^ half);
  return x;
}
INLINE Floats v_max_across(Floats x) {
  UNROLL for (int half = LANES / 2; half; half /= 2) x =
      v_max(x, v_permute(x, v_lane_indices() ^ half));
  return x;
}

typedef float FourFloats __attribute__((vector_size(16), aligned(4), may_alias));

// Short runs are common, and for them a call of the C library costs more than the work.
INLINE void copy_floats(float *to, const float *from, int64_t count) {
  for (int64_t i = 0; i < count; i += LANES)
    v_store_part(to + i, v_load_part(from + i, count - i), count - i);
}
INLINE void fill_floats(float *to, float value, int64_t count) {
  for (int64_t i = 0; i < count; i += LANES) v_store_part(to + i, v_splat(value), count - i);
}

// How many of the `left` panels the next strip takes: `widest` for a single row. It avoids leaving
// a single panel, whose tiles load more than they multiply.
INLINE int strip_vectors(int64_t rows, int64_t left, int widest) {
  if (rows == 1 && left >= widest) return widest;
  if (TILE_VECTORS > 2 && left == TILE_VECTORS + 1) return TILE_VECTORS - 1;
  return left < TILE_VECTORS ? (int)left : TILE_VECTORS;
}

// Runs the statements for the vector at `i`, with `left` numbers from there on. Only the last can
// be a part, so the others have no test for that.
#define FOR_VECTORS(count, ...)                                                                    \
  do {                                                                                             \
    int64_t i = 0;                                                                                 \
    for (const int64_t left = LANES; i + LANES <= (count); i += LANES) __VA_ARGS__;                \
    for (const int64_t left = (count)-i; i < (count); i += LANES) __VA_ARGS__;                     \
  } while (0)
