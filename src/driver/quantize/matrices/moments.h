// The second moments of a layer's input: the sum of x * transposed(x) over its rows x. That is the
// Hessian of the layer's squared error by a row of its weights.
//
// Only the products within each span of MOMENT_SPAN channels are kept, so that memory grows
// linearly with a layer's width.
#pragma once

#include "base/map.h"
#include "base/tensor.h"
#include "kernels/cpu.h"

enum { MOMENT_SPAN = 2048 };

typedef struct Moments {
  Arena *arena; // Holds the arrays.
  const Cpu *cpu;
  int64_t channels, rows;
  double *squares; // The sum for each channel.
  // For each span, a square matrix of which the lower triangle counts. NULL without tuned kernels.
  float **products;
  float *pending; // Rows that wait until there are enough for a matrix product.
  int64_t pending_rows;
  HashSet seen; // Several signatures often compute the same from one sample, which counts once.
} Moments;

Moments *moments_create(Arena *arena, const Cpu *cpu, int64_t channels);
// Its elements are taken as rows of `channels`.
void moments_add(Moments *moments, const Tensor *input);
// Whether there are rows, of which some are not 0 and all are finite.
bool moments_finish(Moments *moments);
static inline int64_t span_size(int64_t channels, int64_t start) {
  return min_int(MOMENT_SPAN, channels - start);
}
