// Gathers and scatters of slices, at positions that have been checked.
#pragma once

#include "kernels/level.h"

enum { SKIPPED = -1 }; // A position: a gather gives zeros for it, and a scatter leaves it out.

// Copies the slices of `size` bytes at those positions of `from`, one after another. It reads
// `length` bytes of each.
typedef void (*GatherRoutine)(int64_t count, const int64_t *positions, int64_t size, int64_t length,
                              void *to, const void *from);
DECLARE_TUNED(GatherRoutine, gather_routine, void);

// sums[targets[i]] += rows[sources[i]] * weights[i] on slices of f32, in order.
typedef struct {
  int64_t count, length;
  const int64_t *targets, *sources; // Without sources, the rows come in order.
  const float *rows, *weights;      // The weights may be NULL.
  float *sums;
} SliceSums;

// It takes only the targets from `first` up to `end`.
DECLARE_TUNED(void, sum_slices, const SliceSums *sums, int64_t first, int64_t end);
