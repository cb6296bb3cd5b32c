// Conversion between doubles and the bit patterns of every float type.
#pragma once

#include "base/dtype.h"

double float_from_bits(DType dtype, uint64_t bits);
// Rounds to nearest, ties to even. Overflow gives infinity, or NaN in a type that has none, or
// the largest value in one that has neither.
uint64_t float_to_bits(DType dtype, double value);
// The number of significant bits, the implicit one included.
int float_precision(DType dtype);
