// How gathers and scatters read their indices, which are the second operand.
#pragma once

#include "kernels/indexing.h"
#include "runtime/kernel.h"

typedef enum { OUTSIDE_FAILS, OUTSIDE_CLAMPS, OUTSIDE_SKIPS, OUTSIDE_SKIPS_NEGATIVE } Outside;

// The operand as [batches, rows, slices, length], and the indices as [batches, count, depth]. A
// position is that of a slice in its row, and `depth` indices into `sizes` give it.
typedef struct {
  Outside outside;
  int64_t batches, rows, slices, length, count;
  int depth;
  const int64_t *sizes;
} Indexing;

// Of `exec.gather`, `exec.gather_nd` or `exec.scatter_nd`. It refers to the operand's shape.
Indexing read_indexing(Call *call);
// What the op makes of an index into an axis of that size: one within it, SKIPPED, or a failure.
int64_t checked_index(Call *call, Outside outside, int64_t index, int64_t size);
