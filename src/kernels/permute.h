// Transposition of arrays whose elements take 4 bytes.
#pragma once

#include "base/tensor.h"
#include "kernels/level.h"

// A dense output, and the input's stride along each of its axes.
typedef struct {
  Shape shape;
  int64_t strides[MAX_RANK];
  const uint32_t *input;
  uint32_t *output;
} Permute32;

DECLARE_TUNED(void, permute, const Cpu *cpu, const Permute32 *permute);
