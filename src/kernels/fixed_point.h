// Arithmetic on fixed-point numbers, rounded as LiteRT's integer kernels round it.
#pragma once

#include <stdint.h>

// A real factor: fraction * 2^(exponent - 31).
typedef struct {
  int32_t fraction;
  int exponent;
} Multiplier;

// Of a finite number that is not negative.
Multiplier multiplier_of(double real);
// Close to 1 / sqrt(x), for x above 0.
Multiplier inverse_square_root(int32_t x);
// It rounds twice: after the fraction with halves going up, and then as `shift_rounding` does.
int32_t multiply_rounding(int32_t x, Multiplier multiplier);
// x / 2^bits, with halves going away from zero.
int64_t shift_rounding(int64_t x, int bits);
// The nearest number that has this many bits, with its sign.
int64_t saturate(int64_t x, int bits);

// `x` has `integer_bits` before the point, from 0 to 6, and the result has none.
int16_t fixed_sigmoid(int16_t x, int integer_bits);
int16_t fixed_tanh(int16_t x, int integer_bits);
