// The values that a tensor has taken on the calibration samples.
#pragma once

#include "passes/quantize/quantize.h"

// A bin holds the floats that agree in sign, exponent and the first five bits after the point, so
// one pass will do: no range has to be known beforehand.
enum { BIN_BITS = 14 };

// Starts as all zeros.
typedef struct {
  int64_t count;
  Range range; // Holds 0. Not finite if some value was not.
  float *bins;
  // For each index along the last axis. There are no channels if that axis has changed its size.
  int64_t channels;
  double *means;
} Distribution;

void distribution_add(Arena *arena, Distribution *distribution, const Tensor *values);
// Clips rare values where the finer steps for all others more than make up for it.
Range least_error_range(const Distribution *distribution, int bits, Arena *scratch);
// The relative L2 error of storing the values in a quantized type with one scale.
double storage_error(const Distribution *distribution, Type element, Arena *scratch);
