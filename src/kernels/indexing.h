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
  bool takes_largest; // In place of the sum. There are no weights then.
} SliceSums;

// It takes only the targets from `first` up to `end`.
DECLARE_TUNED(void, sum_slices, const SliceSums *sums, int64_t first, int64_t end);

enum { MAX_INTERPOLATION_DEPTH = 3 };

// Each row of the output is a tree of a + (b - a) * t over rows of the table. Node n has t in
// `shares[n]` and the children 2n and 2n + 1; the root is 1, and the leaves' rows are in
// `positions`.
typedef struct {
  int depth;
  int64_t count, length;
  const float *table;
  float *output;
  const int64_t *positions[1 << MAX_INTERPOLATION_DEPTH];
  const float *shares[1 << MAX_INTERPOLATION_DEPTH];
  const uint8_t *mask; // May be NULL. Where it is 0, the row holds the filler.
  float filler;
} Interpolation;

DECLARE_TUNED(void, interpolate, const Cpu *cpu, const Interpolation *interpolation);
