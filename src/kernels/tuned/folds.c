// The routines that reduce and scan rows.
//
// A fold combines whole vectors in four accumulators, which hide the latency, and then the lanes of
// their total by halves. The last vector of a row overlaps the one before, with those lanes masked.
#include "kernels/routines.h"
#include "kernels/tuned/moves.h"

typedef uint64_t Words __attribute__((vector_size(VECTOR_SIZE)));

// Brings the lanes from `offset` bytes on to the start.
INLINE Floats shifted_down(Floats x, int offset) {
  if (offset < 8) return (Floats)((Words)x >> 8 * offset);
  return v_permute(x, (v_lane_indices() + offset / 4) & (LANES - 1));
}

// `x` in its last `size` bytes, and `filler` before them.
INLINE Floats keep_end(Floats x, int64_t size, Floats filler) {
  static const int64_t masks[] = {0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1, -1, -1, -1};
  Lanes mask;
  memcpy(&mask, (const char *)masks + sizeof masks / 2 - VECTOR_SIZE + size, VECTOR_SIZE);
  return v_select(mask, x, filler);
}

// Each combiner has a form for numbers and one for vectors. An extreme is NaN if any element is.
#define CHOOSE(mask, a, b) ((__typeof__(a))v_select((Lanes)(mask), (Floats)(a), (Floats)(b)))
#define VECTOR_add(a, b) ((a) + (b))
#define VECTOR_mul(a, b) ((a) * (b))
#define VECTOR_min(a, b) CHOOSE(((a) <= (b)) | ((a) != (a)), a, b)
#define VECTOR_max(a, b) CHOOSE(((a) >= (b)) | ((a) != (a)), a, b)
#define SCALAR_add VECTOR_add
#define SCALAR_mul(a, b) (1U * (a) * (b))
#define SCALAR_min(a, b) ((a) <= (b) || (a) != (a) ? (a) : (b))
#define SCALAR_max(a, b) ((a) >= (b) || (a) != (a) ? (a) : (b))
// What leaves `total` as it is.
#define NEUTRAL_add(total) ((__typeof__(total)){0})
#define NEUTRAL_mul(total) (NEUTRAL_add(total) + 1)
#define NEUTRAL_min(total) (total)
#define NEUTRAL_max(total) (total)

// NOLINTBEGIN(bugprone-macro-parentheses): `T` is a type.
#define DEFINE(name, dtype, T)                                                                     \
  INLINE T fold_long_##name##_##dtype(const T *row, int64_t length) {                              \
    typedef T Vector __attribute__((vector_size(VECTOR_SIZE), aligned(1), may_alias));             \
    const Vector *next = (const Vector *)row, *end = (const Vector *)(row + length) - 1;           \
    Vector total = *next++;                                                                        \
    if (next + 7 <= end) {                                                                         \
      Vector b = next[0], c = next[1], d = next[2];                                                \
      for (next += 3; next + 3 <= end; next += 4) {                                                \
        total = VECTOR_##name(total, next[0]), b = VECTOR_##name(b, next[1]);                      \
        c = VECTOR_##name(c, next[2]), d = VECTOR_##name(d, next[3]);                              \
      }                                                                                            \
      b = VECTOR_##name(b, c), total = VECTOR_##name(total, d), total = VECTOR_##name(total, b);   \
    }                                                                                              \
    for (; next <= end; next++) total = VECTOR_##name(total, *next);                               \
    Vector rest = (Vector)keep_end((Floats)*end, (char *)(end + 1) - (char *)next,                 \
                                   (Floats)NEUTRAL_##name(total));                                 \
    total = VECTOR_##name(total, rest);                                                            \
    UNROLL for (int offset = VECTOR_SIZE / 2; offset >= (int)sizeof(T); offset /= 2) {             \
      rest = (Vector)shifted_down((Floats)total, offset);                                          \
      total = VECTOR_##name(total, rest);                                                          \
    }                                                                                              \
    return total[0];                                                                               \
  }                                                                                                \
  static void fold_##name##_##dtype(int64_t rows, int64_t length, void *to, const void *from) {    \
    const T *row = from;                                                                           \
    for (T *total = to; total < (T *)to + rows; total++, row += length) {                          \
      bool is_long = length * sizeof(T) >= VECTOR_SIZE;                                            \
      T result = is_long ? fold_long_##name##_##dtype(row, length) : row[0];                       \
      for (int64_t i = 1; !is_long && i < length; i++) result = SCALAR_##name(result, row[i]);     \
      *total = result;                                                                             \
    }                                                                                              \
  }                                                                                                \
  static void scan_##name##_##dtype(int64_t length, int64_t stride, void *to, const void *from) {  \
    T total = *(T *)to = *(const T *)from;                                                         \
    for (int64_t i = 1; i < length; i++) {                                                         \
      T x = ((const T *)from)[i * stride];                                                         \
      ((T *)to)[i * stride] = total = SCALAR_##name(total, x);                                     \
    }                                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define LIST(name, dtype, T) {DT_##dtype, #name, fold_##name##_##dtype, scan_##name##_##dtype},

// clang-format off
#define EXTREMES(X, dtype, T) X(min, dtype, T) X(max, dtype, T)
#define ALL(X, dtype, T) X(add, dtype, T) X(mul, dtype, T) EXTREMES(X, dtype, T)
// The sums and products of the unsigned types serve the signed ones too.
#define FOLDS(X)                                                                                   \
  ALL(X, F32, float) ALL(X, F64, double)                                                           \
  ALL(X, U8, uint8_t) ALL(X, U16, uint16_t) ALL(X, U32, uint32_t) ALL(X, U64, uint64_t)            \
  EXTREMES(X, I8, int8_t) EXTREMES(X, I16, int16_t) EXTREMES(X, I32, int32_t)                      \
  EXTREMES(X, I64, int64_t)
// clang-format on

FOLDS(DEFINE) // NOLINT(misc-redundant-expression)

const NamedFold *LEVEL(fold_routines)(void) {
  static const NamedFold table[] = {FOLDS(LIST){0}};
  return table;
}
