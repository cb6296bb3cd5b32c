// A recurrent layer feeds on its own errors, so it agrees with LiteRT's only if every step rounds
// alike. That is why these follow its approximations, and do not round the exact functions.
#include "kernels/fixed_point.h"

#include <math.h>
#include <stdlib.h>

enum { ONE = INT16_MAX }; // As near as 15 bits after the point come.

int64_t saturate(int64_t x, int bits) {
  int64_t most = (INT64_C(1) << (bits - 1)) - 1;
  return x > most ? most : x < -most - 1 ? -most - 1 : x;
}

int64_t shift_rounding(int64_t x, int bits) {
  int64_t size = (llabs(x) + (INT64_C(1) << bits >> 1)) >> bits;
  return x < 0 ? -size : size;
}

// The upper half of a doubled product, for numbers of that many bits.
static int64_t product(int64_t a, int64_t b, int bits) {
  return saturate((a * b + (INT64_C(1) << (bits - 2))) >> (bits - 1), bits);
}

static int64_t doubled(int64_t x, int times, int bits) {
  return saturate(x * (INT64_C(1) << times), bits);
}

Multiplier multiplier_of(double real) {
  int exponent;
  int64_t fraction = llround(ldexp(frexp(real, &exponent), 31));
  if (fraction > INT32_MAX) fraction /= 2, exponent++;
  if (exponent < -31) return (Multiplier){0};
  return (Multiplier){(int32_t)fraction, exponent < 31 ? exponent : 31};
}

int32_t multiply_rounding(int32_t x, Multiplier multiplier) {
  int up = multiplier.exponent > 0 ? multiplier.exponent : 0;
  int64_t scaled = product(doubled(x, up, 32), multiplier.fraction, 32);
  return (int32_t)shift_rounding(scaled, up - multiplier.exponent);
}

// Five of Newton's steps from 1, with 3 bits before the point.
Multiplier inverse_square_root(int32_t x) {
  if (x <= 1) return (Multiplier){INT32_MAX, 0};
  int shift = 11;
  for (; x >= 1 << 29; x /= 4) shift++;
  for (; x < 1 << 27; x *= 4) shift--;
  int64_t half = shift_rounding(x >> 1, 1), root = 1 << 28;
  for (int step = 0; step < 5; step++) {
    int64_t cube = doubled(product(product(root, root, 32), root, 32), 6, 32);
    root = doubled(product(3 << 27, root, 32) - product(half, cube, 32), 3, 32);
  }
  root = product(root, llround(ldexp(sqrt(0.5), 31)), 32);
  return shift < 0 ? (Multiplier){(int32_t)doubled(root, -shift, 32), 0}
                   : (Multiplier){(int32_t)root, -shift};
}

static int64_t times(int64_t a, int64_t b) { return product(a, b, 16); }
#define FIXED(real, integer_bits) lround(ldexp(real, 15 - (integer_bits)))

// For x from -1/4 up to 0: the series around -1/8.
static int64_t exp_near_zero(int64_t x) {
  x += FIXED(0.125, 0);
  int64_t square = times(x, x), cube = times(square, x), centre = FIXED(exp(-0.125), 0);
  int64_t higher = times(shift_rounding(times(square, square), 2) + cube, FIXED(1.0 / 3, 0));
  return saturate(centre + times(centre, x + shift_rounding(higher + square, 1)), 16);
}

// exp(-size). Each bit of the whole quarters in it contributes a factor.
static int64_t exp_of_negative(int64_t size, int integer_bits) {
  const int64_t factors[] = {FIXED(exp(-0.25), 0), FIXED(exp(-0.5), 0), FIXED(exp(-1), 0),
                             FIXED(exp(-2), 0),    FIXED(exp(-4), 0),   FIXED(exp(-8), 0)};
  int64_t quarter = 1 << (13 - integer_bits), quarters = (size - 1) / quarter;
  if (!size || quarters >= 64) return size ? 0 : ONE;
  int64_t result = exp_near_zero(doubled(quarters * quarter - size, integer_bits, 16));
  for (int bit = 0; quarters >> bit; bit++)
    if (quarters >> bit & 1) result = times(result, factors[bit]);
  return result;
}

// 2 / (1 + x) with 2 bits before the point, by three of Newton's steps.
static int64_t twice_reciprocal(int64_t x) {
  int64_t half_sum = (x + ONE + 1) / 2;
  int64_t result = FIXED(48.0 / 17, 2) + times(half_sum, FIXED(-32.0 / 17, 2));
  for (int step = 0; step < 3; step++)
    result += doubled(times(result, FIXED(1, 2) - times(half_sum, result)), 2, 16);
  return result;
}

int16_t fixed_sigmoid(int16_t x, int integer_bits) {
  if (!x) return (int16_t)FIXED(0.5, 0);
  int64_t upper = doubled(twice_reciprocal(exp_of_negative(abs(x), integer_bits)), 1, 16);
  return (int16_t)(x > 0 ? upper : ONE - upper);
}

int16_t fixed_tanh(int16_t x, int integer_bits) {
  int64_t decay = exp_of_negative(abs(x), integer_bits + 1);
  int64_t size = x ? doubled(twice_reciprocal(decay) - FIXED(1, 2), 2, 16) : 0;
  return (int16_t)(x > 0 ? size : -size);
}
