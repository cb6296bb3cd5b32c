// The fast Walsh-Hadamard transform.
#pragma once

#include "kernels/level.h"

// Of each run of `size` elements, a power of two, scaled so that it keeps lengths. The output may
// be the input.
typedef struct {
  int64_t count, size;
  const float *input;
  float *output;
} HadamardF32;

DECLARE_TUNED(void, hadamard, const Cpu *cpu, const HadamardF32 *transform);
