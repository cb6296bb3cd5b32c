// Elementary functions of vectors. The polynomials are minimax fits on the stated ranges.
#pragma once

#include <float.h>

#include "kernels/tuned/vector.h"

// The coefficients come highest first.
#define POLYNOMIAL(x, ...)                                                                         \
  v_horner(x, (const float[]){__VA_ARGS__}, sizeof(const float[]){__VA_ARGS__} / sizeof(float))

INLINE Floats v_horner(Floats x, const float *coefficients, int count) {
  Floats sum = v_splat(coefficients[0]);
  UNROLL for (int i = 1; i < count; i++) sum = v_fma(sum, x, v_splat(coefficients[i]));
  return sum;
}

// For |x| up to log(2) / 2.
INLINE Floats v_expm1_near_zero(Floats x) {
  return v_fma(POLYNOMIAL(x, 0.00139464519F, 0.00836658757F, 0.0416662805F, 0.166665435F, 0.5F),
               x * x, x);
}

// exp(x) = (1 + result) * 2^power. The logarithm of 2 comes in two parts, the first a short one.
INLINE Floats v_exp_parts(Floats x, Floats *power) {
  *power = v_round(x * (float)M_LOG2E);
  Floats rest = v_fma(*power, v_splat(-0.693145752F), x);
  return v_expm1_near_zero(v_fma(*power, v_splat(-1.42860677e-6F), rest));
}

INLINE Floats v_exp(Floats x) {
  Floats power, fraction = v_exp_parts(v_clamp(x, -110, 90), &power);
  return v_scale(fraction + 1, power);
}

// For x up to 0. A result that would be subnormal is 0, as products with those are slow.
INLINE Floats v_exp_of_negative(Floats x) {
  Floats power, fraction = v_exp_parts(v_max(v_splat(-88), x), &power);
  return v_select(x < -87.3F, v_zero(), v_scale(fraction + 1, power));
}

INLINE Floats v_exp2(Floats x) {
  if (!SCALES_BY_ANY) x = v_clamp(x, -250, 250);
  return v_scale(POLYNOMIAL(v_fraction(x), 0.00186713156F, 0.00901702698F, 0.0557999164F,
                            0.240164444F, 0.693151295F, 1),
                 SCALES_BY_ANY ? x : v_floor(x));
}

// x = (1 + result) * 2^exponent, with the first factor within sqrt(2) of 1. For a normal positive
// x.
INLINE Floats v_log_parts(Floats x, Floats *exponent) {
  enum { SQRT_HALF_BITS = 0x3f3504f3, FRACTION_MASK = (1 << 23) - 1 };
  Lanes bits = (Lanes)((Bits)x - SQRT_HALF_BITS);
  *exponent = __builtin_convertvector(bits >> 23, Floats);
  return (Floats)((bits & FRACTION_MASK) + SQRT_HALF_BITS) - 1;
}

INLINE bool v_all_normal_positive(Floats x) { return !v_any((Bits)x - 0x00800000 >= 0x7f000000); }

// Plus `shift` times the logarithm of 2.
INLINE Floats v_log_of_normal(Floats x, Floats shift) {
  Floats exponent, f = v_log_parts(x, &exponent);
  Floats series = POLYNOMIAL(f, 0.0870036781F, -0.142674893F, 0.149147898F, -0.16577585F,
                             0.199630618F, -0.250013381F, 0.333339095F, -0.5F);
  return v_fma(exponent + shift, v_splat((float)M_LN2), v_fma(series, f * f, f));
}

INLINE Floats v_log(Floats x) {
  if (__builtin_expect(v_all_normal_positive(x), 1)) return v_log_of_normal(x, v_splat(-0.0F));
  Lanes subnormal = x < FLT_MIN;
  Floats result = v_log_of_normal(v_abs(v_select(subnormal, x * 0x1p24F, x)),
                                  v_select(subnormal, v_splat(-24), v_zero()));
  Floats special = v_select(x == 0, v_splat(-INFINITY), v_select(x < 0, v_splat(NAN), x));
  return v_select((x > 0) & (x < INFINITY), result, special);
}

// exp(y * log(x)), for a normal positive x and |y| below 256. The logarithm is 2 * atanh(f / (2 +
// f)) and a multiple of log(2). It and the product are each kept as a sum of two floats.
INLINE Floats v_pow_of_normal(Floats x, Floats y) {
  Floats exponent, f = v_log_parts(x, &exponent), divisor = f + 2, inverse = 1 / divisor,
                   s = f * inverse;
  Floats lost = v_fma(-s, f - (divisor - 2), v_fma(-s, divisor, f)) * inverse;
  Floats rest = v_fma(
      s * s * s, POLYNOMIAL(s * s, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3), 2 * lost);
  Floats whole = exponent * 0.693145752F, high = v_fma(s, v_splat(2), whole);
  Floats low = v_fma(s, v_splat(2), whole - high) + v_fma(exponent, v_splat(1.42860677e-6F), rest);
  Floats product = v_clamp(y * (high + low), -110, 90), power = v_round(product * (float)M_LOG2E);
  Floats left =
      v_fma(power, v_splat(-1.42860677e-6F), v_fma(y, low, v_fma(y, high, power * -0.693145752F)));
  return v_scale(v_expm1_near_zero(v_clamp(left, -0.5F, 0.5F)) + 1, power);
}

// 2^power - 1 is exact while it matters. Past 2^127 the power is applied in two steps.
INLINE Floats v_expm1(Floats x) {
  Floats power, fraction = v_exp_parts(v_clamp(x, -20, 90), &power);
  Floats scale = v_scale(v_splat(0.5F), v_min(power, v_splat(128)));
  Floats result = 2 * v_fma(fraction, scale, scale - 0.5F);
  return v_select(x == 0, x, v_select(power > 128, v_splat(INFINITY), result));
}

// Its result often meets a term that nearly cancels it, so its series is longer than that of log.
// What the rounding of 1 + x has lost joins the small terms, which are added up first.
INLINE Floats v_log1p(Floats x) {
  Floats sum = x + 1, exponent, f = v_log_parts(sum, &exponent);
  Floats series =
      POLYNOMIAL(f, 0.0674455687F, -0.116748206F, 0.118886046F, -0.124057539F, 0.142195195F,
                 -0.166679859F, 0.200021192F, -0.250000089F, 0.333333135F, -0.5F);
  Floats small = v_fma(exponent, v_splat(1.42860677e-6F), (x - (sum - 1)) / sum);
  Floats logarithm = v_fma(exponent, v_splat(0.693145752F), f) + v_fma(series, f * f, small);
  if (__builtin_expect(!v_all_normal_positive(sum), 0))
    logarithm = v_select((sum > 0) & (sum < INFINITY), logarithm, v_log(sum));
  return v_select(sum == 1, x, logarithm);
}

// For x from 0 to 1, as 2 * atanh(x / (2 + x)).
INLINE Floats v_log1p_of_fraction(Floats x) {
  Floats s = 1 / (x + 2) * 2, half = x * s * 0.5F;
  return x * s * POLYNOMIAL(half * half, 0.140957698F, 0.139788345F, 0.200125575F, 0.333331555F, 1);
}

// tanh(x) = expm1(2x) / (expm1(2x) + 2), which has no cancellation near 0.
INLINE Floats v_tanh(Floats x) {
  Floats power, fraction = v_exp_parts(v_min(v_splat(10), v_abs(x)) * 2, &power);
  Floats scale = v_scale(v_splat(1), power), grown = v_fma(fraction, scale, scale - 1);
  return v_with_sign(grown / (grown + 2), x);
}

// 1 + exp(-x). Its relative error grows with -x, where the quotients below vanish anyway.
INLINE Floats v_logistic_divisor(Floats x) {
  return v_exp2(v_max(v_splat(-100), x * (float)-M_LOG2E)) + 1;
}
INLINE Floats v_sigmoid(Floats x) { return 1 / (v_exp(-x) + 1); }
INLINE Floats v_swish(Floats x) { return x / v_logistic_divisor(x); }
INLINE Floats v_hard_sigmoid(Floats x) { return v_clamp(x + 3, 0, 6) * (1.0F / 6); }
INLINE Floats v_hard_swish(Floats x) { return x * v_hard_sigmoid(x); }

// For |x| up to 1.
INLINE Floats v_erf_near_zero(Floats x) {
  return x * POLYNOMIAL(x * x, 7.85379452e-05F, -0.000801017566F, 0.00518832589F, -0.026853811F,
                        0.112835854F, -0.37612626F, 1.12837911F);
}

// erfc(|x|) = exp(-x^2) * t * P(t) for t = 2 / (2 + |x|). The rounding of x^2 is made up for.
INLINE Floats v_erfc_of_magnitude(Floats x) {
  x = v_min(v_splat(10.5F), v_abs(x));
  Floats t = 2 / (x + 2), square = x * x, lost = v_fma(x, x, -square);
  Floats factor = t * POLYNOMIAL(t - 0.5F, 0.011982007F, -0.0677311346F, 0.0464865677F,
                                 0.0973733291F, -0.102963351F, -0.172022521F, 0.145743608F,
                                 0.558943033F, 0.687160909F, 0.510791361F);
  return v_exp(-square) * v_fma(-lost, factor, factor);
}

INLINE Floats v_erf(Floats x) {
  Floats size = v_min(v_splat(4), v_abs(x)); // From 1 on, the logarithm of erfc is smooth.
  Floats tail = v_exp2(POLYNOMIAL(size, 0.000207687655F, -0.00365901808F, 0.0292028375F,
                                  -0.14416343F, -0.925612032F, -1.6232754F, -0.00111725205F));
  return v_select(size < 1, v_erf_near_zero(x), v_with_sign(1 - tail, x));
}
INLINE Floats v_erfc(Floats x) {
  Floats tail = v_erfc_of_magnitude(x);
  return v_select(v_abs(x) < 0.25F, 1 - v_erf_near_zero(x), v_select(x < 0, 2 - tail, tail));
}

// x times a polynomial in w = -log(1 - x^2), or in its root for the tails (Giles, 2010).
INLINE Floats v_erfinv(Floats x) {
  Floats w = -v_log((1 - x) * (1 + x));
  Floats middle =
      POLYNOMIAL(w - 2.5F, 2.81022636e-08F, 3.43273939e-07F, -3.5233877e-06F, -4.39150654e-06F,
                 0.00021858087F, -0.00125372503F, -0.00417768164F, 0.246640727F, 1.50140941F);
  Floats tail =
      POLYNOMIAL(v_sqrt(w) - 3, -0.000200214257F, 0.000100950558F, 0.00134934322F, -0.00367342844F,
                 0.00573950773F, -0.0076224613F, 0.00943887047F, 1.00167406F, 2.83297682F);
  return x * v_select(w < 5, middle, v_select(w == INFINITY, w, tail));
}

// max(x, 0) - |x| * Q(|x|), where the logarithm of the normal distribution's tail Q is smooth.
INLINE Floats v_gelu(Floats x) {
  // The tail is 0 from 16 on, so minus infinity gives NaN, as in the product that defines GELU.
  Floats factor = v_abs(v_min(v_splat(16), x)), size = v_min(v_splat(16), factor);
  Floats tail = v_exp2(POLYNOMIAL(size, 2.50341327e-05F, -0.000699163589F, 0.0078537995F,
                                  -0.0530703142F, -0.459014058F, -1.15112889F, -0.999999523F));
  return v_fma(-factor, tail, v_max(v_zero(), x));
}
INLINE Floats v_gelu_tanh(Floats x) {
  const float factor = (float)(M_2_SQRTPI * M_SQRT2);
  return x / v_logistic_divisor(x * POLYNOMIAL(x * x, factor * 0.044715F, factor));
}
