// The routines for complex numbers, which lie as pairs of a real and an imaginary part.
#include "kernels/tuned/routine_template.h"

// The operands are a + bi and c + di. `Result` has `parts` numbers of its type for each element.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define DEFINE_PARTS(name, dtype, T, Result, parts, has_two, statement)                            \
  static void name##_##dtype(int64_t count, void *to, const void *first, const void *second,       \
                             const void *third UNUSED) {                                           \
    const T *x = first, *y = (has_two) ? second : first;                                           \
    SIMD for (int64_t i = 0; i < count; i++) {                                                     \
      T a UNUSED = x[2 * i], b UNUSED = x[2 * i + 1], c UNUSED = y[2 * i],                         \
          d UNUSED = y[2 * i + 1];                                                                 \
      Result real, imag = 0;                                                                       \
      statement;                                                                                   \
      ((Result *)to)[(parts)*i] = real;                                                            \
      if ((parts) == 2) ((Result *)to)[2 * i + 1] = imag;                                          \
    }                                                                                              \
  }
#define DEFINE_JOIN(name, dtype, T)                                                                \
  static void name##_##dtype(int64_t count, void *to, const void *real, const void *imag,          \
                             const void *third UNUSED) {                                           \
    SIMD for (int64_t i = 0; i < count; i++) {                                                     \
      ((T *)to)[2 * i] = ((const T *)real)[i];                                                     \
      ((T *)to)[2 * i + 1] = ((const T *)imag)[i];                                                 \
    }                                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

// Dividing by the larger part first keeps the squares in range.
INLINE double larger_part(double a, double b) { return fabs(a) > fabs(b) ? fabs(a) : fabs(b); }

INLINE double magnitude_C64(double a, double b) {
  return ((fabs(a) == INFINITY) | (fabs(b) == INFINITY)) ? INFINITY : sqrt(a * a + b * b);
}
INLINE double magnitude_C128(double a, double b) {
  double larger = larger_part(a, b), smaller = fabs(a) > fabs(b) ? b : a;
  double ratio = smaller / (larger == 0 ? 1 : larger);
  return ((fabs(a) == INFINITY) | (fabs(b) == INFINITY)) ? INFINITY
                                                         : larger * sqrt(1 + ratio * ratio);
}

// The real part of (a + bi) / (c + di), by Smith's method. A zero divisor divides each part.
INLINE double real_quotient(double a, double b, double c, double d) {
  bool is_flat = fabs(c) >= fabs(d);
  double larger = is_flat ? c : d, smaller = is_flat ? d : c;
  double ratio = smaller / (larger == 0 ? 1 : larger);
  return ((is_flat ? a : b) + (is_flat ? b : a) * ratio) / (larger + smaller * ratio);
}

// clang-format off
#define COMPLEX(X, D, T)                                                                           \
  X(PARTS, add, D, T, T, 2, true, (real = a + c, imag = b + d))                                    \
  X(PARTS, sub, D, T, T, 2, true, (real = a - c, imag = b - d))                                    \
  X(PARTS, mul, D, T, T, 2, true, (real = a * c - b * d, imag = a * d + b * c))                    \
  X(PARTS, div, D, T, T, 2, true,                                                                  \
    (real = real_quotient(a, b, c, d), imag = real_quotient(b, -a, c, d)))                         \
  X(PARTS, neg, D, T, T, 2, false, (real = -a, imag = -b))                                         \
  X(PARTS, conj, D, T, T, 2, false, (real = a, imag = -b))                                         \
  X(PARTS, real, D, T, T, 1, false, real = a)                                                      \
  X(PARTS, imag, D, T, T, 1, false, real = b)                                                      \
  X(PARTS, abs, D, T, T, 1, false, real = magnitude_##D(a, b))                                     \
  X(PARTS, equal, D, T, uint8_t, 1, true, real = (a == c) & (b == d))                              \
  X(PARTS, not_equal, D, T, uint8_t, 1, true, real = (a != c) | (b != d))                          \
  X(JOIN, complex, D, T)

#define ROUTINES(X)                                                                                \
  COMPLEX(X, C64, float) COMPLEX(X, C128, double)                                                  \
  X(SELECT, select, C128, _Complex double, _Complex double, a ? b : c)
// clang-format on

ROUTINES(DEFINE)

const NamedRoutine *LEVEL(complex_routines)(void) {
  static const NamedRoutine table[] = {ROUTINES(LIST){0}};
  return table;
}
