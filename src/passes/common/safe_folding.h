// When constant arithmetic may be folded into the weights of a layer.
//
// (x - mean) * k is exact where it matters, but x * k - mean * k keeps only the digits that the
// mean leaves: none, for time stamps of 1.7e9 that are seconds apart. Nothing tells how widely the
// data vary, so the limits take a layer's outputs, and normalised values, to be of about size 1.
#pragma once

#include "ir/ir.h"

enum {
  // Of a constant that is added to a layer's input. It covers the mean of an image's bytes.
  MAX_FOLDED_SHIFT = 256,
  // Of that constant, once it is scaled or weighted. Each term of the sum then rounds at this size.
  MAX_WEIGHTED_SHIFT = 64,
  // Of a bias, once it is scaled.
  MAX_SCALED_BIAS = 1024,
};

// Whether weights neither overflow nor vanish when they take in factors of that largest magnitude.
static inline bool is_safe_factor(double largest) {
  return largest == 0 || (largest >= 0x1p-60 && largest <= 0x1p60);
}

// The largest magnitude of a[i] * b[i], or with `divides` of a[i] / b[i]. The shorter constant
// repeats, and NULL stands for 1. It is NaN if any is.
double largest_product(Attr a, Attr b, bool divides);
// Whether a layer with that bias, which may be NULL, may take in those factors or divisors.
bool may_fold_scale(Attr bias, Attr factors, bool divides);
// For a tf.FusedBatchNorm of any version: whether its mean is known to be small enough for
// x * k - mean * k.
bool may_fold_batch_mean(const Op *op);
