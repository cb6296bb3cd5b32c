// Floats as decimal text, whatever the locale.
#pragma once

#include "base/dtype.h"

// The nearest double to digits with an optional point and exponent, and no sign.
double decimal_to_double(Str text);
// Appends MLIR's spelling of a float. Returns false if that is its bits in hex.
bool decimal_append(Buffer *out, DType dtype, uint64_t bits);
