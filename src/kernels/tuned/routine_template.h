// The template of a routine that the compiler vectorises, from an expression on one element.
#pragma once

#include "kernels/routines.h"
#include "kernels/tuned/vector.h"

// The expression reads the operands as `a`, `b` and `c`. `First` is the type of `a`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define DEFINE_ROUTINE(function, Result, First, T, expression)                                     \
  static void function(int64_t count, void *to, const void *first, const void *second UNUSED,      \
                       const void *third UNUSED) {                                                 \
    SIMD for (int64_t i = 0; i < count; i++) {                                                     \
      First a = ((const First *)first)[i];                                                         \
      ((Result *)to)[i] = expression;                                                              \
    }                                                                                              \
  }
#define DEFINE_UNARY(name, dtype, T, Result, expression)                                           \
  DEFINE_ROUTINE(name##_##dtype, Result, T, T, (Result)(expression))
#define DEFINE_BINARY(name, dtype, T, Result, expression)                                          \
  INLINE Result name##_of_##dtype(T a, T b) { return (Result)(expression); }                       \
  DEFINE_ROUTINE(name##_##dtype, Result, T, T, name##_of_##dtype(a, ((const T *)second)[i]))
// Both choices are loaded first, so that there is no branch.
#define DEFINE_SELECT(name, dtype, T, Result, expression)                                          \
  INLINE T name##_of_##dtype(uint8_t a, T b, T c) { return expression; }                           \
  DEFINE_ROUTINE(name##_##dtype, T, uint8_t, T,                                                    \
                 name##_of_##dtype(a, ((const T *)second)[i], ((const T *)third)[i]))
// NOLINTEND(bugprone-macro-parentheses)

// A list of routines is a macro that calls X(form, name, dtype, T, Result, expression) for each.
#define DEFINE(form, ...) DEFINE_##form(__VA_ARGS__)
#define LIST(form, name, dtype, ...) {DT_##dtype, #name, name##_##dtype},
