// Large constants, which are worth storing once.
#pragma once

#include "ir/dense.h"

enum { MIN_WEIGHTS_SIZE = 1 << 10 };

// `attr` may be anything, or NULL.
static inline bool holds_weights(Attr attr) {
  return attr_is(attr, ATTR_DENSE) && attr->size >= MIN_WEIGHTS_SIZE;
}

// A lazy transposition, whose axis i is the axis order[i] of `weights`. NULL unless `order` is a
// permutation of the axes, and the constant holds weights of 32 bits.
Attr weights_transposed(Attr weights, Ints order);
