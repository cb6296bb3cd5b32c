// Weights of f32 that are stored in fewer bits.
//
// To a pass they are lazy constants (lazy.h), so lowering a quantized model expands nothing. A pass
// that has a kernel for the stored form asks for it, and the floats are then never computed.
#pragma once

#include "ir/dense.h"

// Element i is (elements[i] - zero_points[g]) * scales[g], in the group g = i / run % groups. So
// `run` is a block's size, or the product of the dimensions after the quantized axis.
typedef struct {
  Attr elements;    // Of integers, or of f16.
  Attr scales;      // A vector of f32 or f16, for each group. NULL for elements of f16.
  Attr zero_points; // A vector of i64, for each group. NULL if all are 0.
  int64_t run;
} StoredWeights;

// It has the shape of the elements.
Attr attr_dequantized(StoredWeights stored);
// `attr` may be anything, or NULL. False for small weights too, which are computed at once. The
// elements get the shape of `attr`.
bool stored_weights_of(Attr attr, StoredWeights *stored);
