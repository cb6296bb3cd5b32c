// A matmul or an einsum as a list of axes, each with a stride in either operand and in the result.
#pragma once

#include "runtime/kernel.h"

enum { RESULT = 2, MAX_LABELS = 3 * MAX_RANK }; // The result comes after the two operands.

// A stride is 0 in a tensor that lacks the axis, or is broadcast along it.
typedef struct {
  int64_t size, strides[3];
} ProductAxis;

typedef struct {
  int count;
  ProductAxis axes[MAX_LABELS];
  Ints labels[3]; // The axis of each dimension of the tensors.
} Contraction;

// False if a tensor is empty, or the result has a diagonal.
bool read_contraction(Call *call, Contraction *contraction);
