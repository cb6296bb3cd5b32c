// StridedSlice's masks, resolved to one range for each axis of the input.
#pragma once

#include "base/dims.h"

// What Python's x[a:b:c, ..., None, i] becomes: `count` entries, and one bit for each in the masks.
typedef struct {
  int count;
  const int64_t *begin, *end, *strides; // Each is NULL where it is unknown.
  int64_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
} SliceSpec;

// The indices start, start + step, and so on: `count` of them.
typedef struct {
  int64_t start, step, count; // `start` and `count` are DYNAMIC, and `step` is 0, where unknown.
  bool is_whole;              // It takes the entire axis in order, whatever its size.
  bool is_shrunk;             // The result has no dimension for it.
} SliceRange;

typedef struct {
  SliceRange *ranges; // One for each axis of the input.
  Ints dims;          // Of the result, with the new axes and without the shrunk ones.
} StridedSlice;

bool strided_slice_resolve(Arena *arena, Ints input, const SliceSpec *spec, StridedSlice *slice,
                           Error *error);
