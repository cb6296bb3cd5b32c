// The routines of plain arithmetic, comparisons and bits, for every real type.
#include <float.h>

#include "kernels/tuned/routine_template.h"

// clang-format off

#define ORDERED(X, D, T)                                                                           \
  X(BINARY, less, D, T, uint8_t, a < b)                                                            \
  X(BINARY, less_equal, D, T, uint8_t, a <= b)

// `f` ends the names of the C library's functions for the type.
#define FLOATS(X, D, T, f, LARGEST, BELOW_HALF)                                                    \
  ORDERED(X, D, T)                                                                                 \
  X(BINARY, add, D, T, T, a + b)                                                                   \
  X(BINARY, sub, D, T, T, a - b)                                                                   \
  X(BINARY, mul, D, T, T, a * b)                                                                   \
  X(BINARY, div, D, T, T, a / b)                                                                   \
  X(BINARY, min, D, T, T, ((a <= b) | (a != a)) ? a : b)                                             \
  X(BINARY, max, D, T, T, ((a >= b) | (a != a)) ? a : b)                                             \
  X(BINARY, equal, D, T, uint8_t, a == b)                                                          \
  X(BINARY, not_equal, D, T, uint8_t, a != b)                                                      \
  X(UNARY, neg, D, T, T, -a)                                                                       \
  X(UNARY, abs, D, T, T, fabs##f(a))                                                               \
  X(UNARY, sign, D, T, T, fabs##f(a) > 0 ? copysign##f(1, a) : a)                                  \
  X(UNARY, floor, D, T, T, floor##f(a))                                                            \
  X(UNARY, ceil, D, T, T, ceil##f(a))                                                              \
  X(UNARY, round, D, T, T, rint##f(a))                                                             \
  X(UNARY, round_away, D, T, T, copysign##f(floor##f(fabs##f(a) + (BELOW_HALF)), a))               \
  X(UNARY, sqrt, D, T, T, sqrt##f(a))                                                              \
  X(UNARY, rsqrt, D, T, T, 1 / sqrt##f(a))                                                         \
  X(UNARY, saturate, D, T, T, fabs##f(a) > (LARGEST) ? copysign##f(LARGEST, a) : a)

#define DISTANCE(T) (b < 1 ? 0 : b < (T)(8 * sizeof(T)) ? b : (T)(8 * sizeof(T) - 1))

#define INTEGERS(X, D, T, Unsigned)                                                                \
  ORDERED(X, D, T)                                                                                 \
  X(BINARY, min, D, T, T, a < b ? a : b)                                                           \
  X(BINARY, max, D, T, T, a < b ? b : a)                                                           \
  X(BINARY, div, D, T, T, quotient_##D(a, b))                                                      \
  X(BINARY, rem, D, T, T, rest_##D(a, b))                                                          \
  X(BINARY, floor_div, D, T, T, quotient_##D(a, b) - rounds_up_##D(a, b))                          \
  X(BINARY, floor_mod, D, T, T, rest_##D(a, b) + (b & -(T)rounds_up_##D(a, b)))                    \
  X(BINARY, shift_left, D, T, T, (Unsigned)a << (Unsigned)DISTANCE(T))                             \
  X(BINARY, shift_right, D, T, T, a >> (Unsigned)DISTANCE(T))                                      \
  X(UNARY, sign, D, T, T, a > 0 ? 1 : a ? -1 : 0)                                                  \
  X(UNARY, abs, D, T, T, a > 0 ? (Unsigned)a : 0U - (Unsigned)a)

// These serve the signed types too.
#define BITS(X, D, T)                                                                              \
  X(BINARY, add, D, T, T, a + b)                                                                   \
  X(BINARY, sub, D, T, T, a - b)                                                                   \
  X(BINARY, mul, D, T, T, 1U * a * b)                                                              \
  X(BINARY, pow, D, T, T, power(a, b))                                                             \
  X(BINARY, and, D, T, T, a & b)                                                                   \
  X(BINARY, or, D, T, T, a | b)                                                                    \
  X(BINARY, xor, D, T, T, a ^ b)                                                                   \
  X(BINARY, equal, D, T, uint8_t, a == b)                                                          \
  X(BINARY, not_equal, D, T, uint8_t, a != b)                                                      \
  X(UNARY, neg, D, T, T, 0U - a)                                                                   \
  X(UNARY, not, D, T, T, ~a)                                                                       \
  X(UNARY, popcount, D, T, T, __builtin_popcountll(a))                                             \
  X(SELECT, select, D, T, T, a ? b : c)

#define ROUTINES(X)                                                                                \
  FLOATS(X, F32, float, f, FLT_MAX, 0x1.fffffep-2F)                                                \
  FLOATS(X, F64, double, , DBL_MAX, 0x1.fffffffffffffp-2)                                          \
  INTEGERS(X, I32, int32_t, uint32_t) INTEGERS(X, U32, uint32_t, uint32_t) BITS(X, U32, uint32_t)  \
  INTEGERS(X, I64, int64_t, uint64_t) INTEGERS(X, U64, uint64_t, uint64_t) BITS(X, U64, uint64_t)  \
  INTEGERS(X, I8, int8_t, uint32_t) INTEGERS(X, U8, uint8_t, uint32_t) BITS(X, U8, uint8_t)        \
  INTEGERS(X, I16, int16_t, uint32_t) INTEGERS(X, U16, uint16_t, uint32_t) BITS(X, U16, uint16_t)  \
  X(UNARY, is_zero, U8, uint8_t, uint8_t, !a)

// clang-format on

// A quotient of up to 32 bits is exact in a float type, which has vector instructions for it. Of
// the signed divisors, only -1 can make it overflow.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define DEFINE_DIVISION(D, T, Unsigned, Exact)                                                     \
  INLINE T quotient_##D(T a, T b) {                                                                \
    bool negates = (T)-1 < 1 && b == (T)-1;                                                        \
    T quotient = (T)((Exact)a / (Exact)(T)((negates | !b) ? 1 : b));                               \
    return negates ? (T)(0U - (Unsigned)a) : b ? quotient : 0;                                     \
  }                                                                                                \
  INLINE T rest_##D(T a, T b) { return (T)((Unsigned)a - (Unsigned)quotient_##D(a, b) * b); }      \
  INLINE T rounds_up_##D(T a, T b) {                                                               \
    return ((T)-1 < 1) & (rest_##D(a, b) != 0) & ((a < 1) != (b < 1)) & (b != 0);                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
DEFINE_DIVISION(I8, int8_t, uint32_t, float)
DEFINE_DIVISION(U8, uint8_t, uint32_t, float)
DEFINE_DIVISION(I16, int16_t, uint32_t, float)
DEFINE_DIVISION(U16, uint16_t, uint32_t, float)
DEFINE_DIVISION(I32, int32_t, uint32_t, double)
DEFINE_DIVISION(U32, uint32_t, uint32_t, double)
DEFINE_DIVISION(I64, int64_t, uint64_t, int64_t)
DEFINE_DIVISION(U64, uint64_t, uint64_t, uint64_t)

INLINE uint64_t power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent; exponent >>= 1, base *= base)
    if (exponent & 1) result *= base;
  return result;
}

ROUTINES(DEFINE) // NOLINT(misc-redundant-expression,bugprone-signed-char-misuse)

const NamedRoutine *LEVEL(arithmetic_routines)(void) {
  static const NamedRoutine table[] = {ROUTINES(LIST){0}};
  return table;
}
