// Sorting, selecting and searching along rows of real numbers of 4 or 8 bytes.
#pragma once

#include "base/dtype.h"
#include "kernels/level.h"

// The first `kept` positions of a stable sort of each row. NaN is the largest value.
typedef struct {
  DType dtype;
  int64_t rows, length, kept; // The length is below 2^32.
  bool is_descending;
  const void *input;
  int64_t *positions;
} ArgSort;

DECLARE_TUNED(size_t, arg_sort_scratch, const Cpu *cpu, const ArgSort *sort);
DECLARE_TUNED(void, arg_sort, const Cpu *cpu, const ArgSort *sort, void *scratch);

// The position of the first extreme along the middle axis. NaN never wins.
typedef struct {
  DType dtype;
  int64_t outer, length, inner; // The length is below 2^32.
  bool wants_smallest;
  const void *input;
  int64_t *positions;
} ArgMax;

DECLARE_TUNED(void, arg_max, const Cpu *cpu, const ArgMax *search);

// For each of a row's `count` values, a binary search of that row of `sorted`. A row that is out of
// order, or holds NaN, gives some position within it.
typedef struct {
  DType dtype;
  int64_t rows, length, count; // The length is from 1.
  bool is_right;
  const void *sorted, *values;
  int64_t *positions;
} SortedSearch;

DECLARE_TUNED(void, search_sorted, const Cpu *cpu, const SortedSearch *search);
