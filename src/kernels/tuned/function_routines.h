// The routines of the elementary and special functions, for a file that has defined one float type:
//
//   Real, Reals, DTYPE        the number, its vector and its DType
//   COMPLEX_DTYPE             that of a pair of them
//   SLEEF(name, ulps)         the function of that name from the SLEEF library
//   r_exp, r_log, r_log1p, r_tanh, r_expm1, r_erf, r_erfc, r_pow
//   r_log1p_of_fraction       for a number from 0 to 1
//
// Where a vector function does not serve the whole range, the C library does the other lanes.
#pragma once

#include <complex.h>

#include "kernels/routines.h"
#include "kernels/tuned/vector.h"

enum { REAL_LANES = sizeof(Reals) / sizeof(Real), FLOATS_EACH = sizeof(Real) / sizeof(float) };
typedef __typeof__((Reals){0} < 0) Mask;

INLINE Reals r_splat(Real x) { return x - (Reals){0}; }
INLINE Reals r_select(Mask mask, Reals yes, Reals no) {
  return (Reals)v_select((Lanes)mask, (Floats)yes, (Floats)no);
}
INLINE Reals r_abs(Reals x) { return (Reals)((Mask)x & ~(Mask)r_splat((Real)-0.0)); }
INLINE Reals r_maximum(Reals a, Reals b) { return r_select(a < b, b, a); } // NaN if `a` is.

// `result`, but with `function` of `x` in the lanes where its magnitude is above `limit`.
INLINE Reals within(Real limit, double (*function)(double), Reals x, Reals result) {
  if (__builtin_expect(!v_any((Lanes)(r_abs(x) > limit)), 1)) return result;
  for (int i = 0; i < REAL_LANES; i++)
    if (r_abs(x)[i] > limit) result[i] = (Real)function(x[i]);
  return result;
}

INLINE Reals r_sigmoid(Reals x) { return 1 / (r_exp(-x) + 1); }
INLINE Reals r_softplus(Reals x) {
  return r_maximum(x, r_splat(0)) + r_log1p_of_fraction(r_exp(-r_abs(x)));
}
INLINE Reals r_log_add_exp(Reals x, Reals y) {
  return r_select(x == y, x + (Real)M_LN2,
                  r_maximum(x, y) + r_log1p_of_fraction(r_exp(-r_abs(x - y))));
}

INLINE Reals r_rem(Reals x, Reals y) {
  Reals rest = SLEEF_EXACT(fmod)(x, y);
  Mask is_far =
      (r_abs(x) * (Real)1e-18 > r_abs(y)) | (r_abs(x) > (Real)1e30) | (r_abs(y) < (Real)1e-30);
  if (v_any((Lanes)is_far))
    for (int i = 0; i < REAL_LANES; i++) rest[i] = (Real)fmod((double)x[i], (double)y[i]);
  return rest;
}
INLINE Reals r_floor_mod(Reals x, Reals y) {
  Reals rest = r_rem(x, y);
  return r_select((rest != 0) & ((rest < 0) ^ (y < 0)), rest + y, rest);
}

static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }

// The recurrence moves x up to where the asymptotic series holds. A negative x is reflected.
INLINE Reals r_digamma(Reals x) {
  Reals y = r_select(x < 0, 1 - x, x), sum = r_splat(0);
  for (int i = 0; i < 5 * FLOATS_EACH; i++, y += 1) sum += 1 / y;
  Reals z = 1 / (y * y), series = r_splat((Real)(1.0 / 12));
  static const double terms[] = {-691.0 / 32760, 1.0 / 132,  -1.0 / 240,
                                 1.0 / 252,      -1.0 / 120, 1.0 / 12};
  UNROLL for (int i = 0; i < COUNT_OF(terms); i++) series = series * z + (Real)terms[i];
  Reals result = r_log(y) - (Real)0.5 / y - series * z - sum;
  if (!v_any((Lanes)(x <= 0))) return result;
  Reals fraction = x - SLEEF_EXACT(rint)(x);
  result -= r_select(x < 0, (Real)M_PI / SLEEF(tan, u35)((Real)M_PI * fraction), r_splat(0));
  return r_select((x <= 0) & (fraction == 0), r_splat(NAN), result);
}

// Of complex numbers, which lie as pairs of lanes.
INLINE Reals r_complex_exp(Reals z) {
  const Lanes lanes = v_lane_indices();
  Reals real = (Reals)v_permute((Floats)z, lanes & ~FLOATS_EACH);
  Reals angle = (Reals)v_permute((Floats)z, lanes | FLOATS_EACH);
  Reals result = r_exp(real) * r_select((Mask)((lanes & FLOATS_EACH) != 0), SLEEF(sin, u35)(angle),
                                        SLEEF(cos, u35)(angle));
  if (__builtin_expect(!v_any((Lanes) ~((r_abs(real) < 80) & (r_abs(angle) < INFINITY))), 1))
    return result;
  for (int i = 0; i < REAL_LANES; i += 2) {
    double complex power = cexp(__builtin_complex((double)z[i], (double)z[i + 1]));
    result[i] = (Real)creal(power), result[i + 1] = (Real)cimag(power);
  }
  return result;
}

// Two vectors at a time give the processor more to overlap.
#define DEFINE_FUNCTION(name, expression)                                                          \
  INLINE Floats name##_at(const float *xs, const float *ys UNUSED, int64_t i, int64_t left) {      \
    Reals a = (Reals)v_load_part(xs + i, left);                                                    \
    return (Floats)(expression);                                                                   \
  }                                                                                                \
  static void name##_routine(int64_t count, void *to, const void *xs, const void *ys,              \
                             const void *third UNUSED) {                                           \
    int64_t i = 0, left = count * FLOATS_EACH;                                                     \
    for (; left >= 2 * LANES; i += 2 * LANES, left -= 2 * LANES) {                                 \
      Floats first = name##_at(xs, ys, i, LANES), second = name##_at(xs, ys, i + LANES, LANES);    \
      v_store((float *)to + i, first), v_store((float *)to + i + LANES, second);                   \
    }                                                                                              \
    for (; left > 0; i += LANES, left -= LANES)                                                    \
      v_store_part((float *)to + i, name##_at(xs, ys, i, left), left);                             \
  }
#define SECOND ((Reals)v_load_part(ys + i, left))
#define LIST_FUNCTION(name, expression) {DTYPE, #name, name##_routine},

DEFINE_FUNCTION(exp_of_parts, r_complex_exp(a))
static void complex_exp_routine(int64_t count, void *to, const void *xs, const void *ys,
                                const void *third) {
  exp_of_parts_routine(2 * count, to, xs, ys, third);
}

// clang-format off
#define COMPLEX_FUNCTIONS {COMPLEX_DTYPE, "exp", complex_exp_routine}
#define COMMON_FUNCTIONS(X)                                                                        \
  X(exp, r_exp(a)) X(expm1, r_expm1(a)) X(log, r_log(a)) X(log1p, r_log1p(a))                      \
  X(tanh, r_tanh(a)) X(erf, r_erf(a)) X(erfc, r_erfc(a))                                           \
  X(sigmoid, r_sigmoid(a)) X(softplus, r_softplus(a)) X(digamma, r_digamma(a))                     \
  X(sin, SLEEF(sin, u35)(a)) X(cos, SLEEF(cos, u35)(a)) X(tan, SLEEF(tan, u35)(a))                 \
  X(asin, SLEEF(asin, u35)(a)) X(acos, SLEEF(acos, u35)(a)) X(atan, SLEEF(atan, u35)(a))           \
  X(sinh, within(80, sinh, a, SLEEF(sinh, u35)(a)))                                                \
  X(cosh, within(80, cosh, a, SLEEF(cosh, u35)(a)))                                                \
  X(asinh, within((Real)1e18, asinh, a, SLEEF(asinh, u10)(a)))                                     \
  X(acosh, within((Real)1e18, acosh, a, SLEEF(acosh, u10)(a)))                                     \
  X(atanh, SLEEF(atanh, u10)(a))                                                                   \
  X(cbrt, SLEEF(cbrt, u35)(a))                                                                     \
  X(lgamma, within((Real)1e30, log_gamma, a, SLEEF(lgamma, u10)(a)))                               \
  X(pow, r_pow(a, SECOND))                                                               \
  X(atan2, SLEEF(atan2, u35)(a, SECOND))                                                           \
  X(next_after, SLEEF_EXACT(nextafter)(a, SECOND))                                                 \
  X(log_add_exp, r_log_add_exp(a, SECOND))                                                         \
  X(rem, r_rem(a, SECOND)) X(floor_mod, r_floor_mod(a, SECOND))
// clang-format on
