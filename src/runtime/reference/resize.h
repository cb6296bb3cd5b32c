// The weights of a resize, which blends along each axis by itself.
#pragma once

#include "runtime/kernel.h"

typedef struct {
  int64_t input;
  double weight;
} Share;
typedef Vec(Share) Shares;

// Whether the op sends its operand back along the shares.
bool is_resize_gradient(const Call *call);
// For each output of the forward op along the image's axis 1 or 2, the inputs that it blends.
Shares *resize_shares(Call *call, int axis);
