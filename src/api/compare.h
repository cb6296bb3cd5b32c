// How far one tensor is from another that should equal it.
#pragma once

#include "base/tensor.h"

// The largest difference as a share of the largest expected magnitude. For strings, and for a NaN
// or an infinity on one side only, it is infinite unless they are equal. Fails if the types or the
// shapes differ.
bool compare_tensors(const Tensor *got, const Tensor *expected, double *difference, Error *error);
// The difference that rounding alone can explain in a result of that type. 0 for exact types.
double rounding_tolerance(DType dtype);
