// The masks of tf.StridedSlice and its relatives.
#pragma once

#include "base/strided_slice.h"
#include "ir/op.h"

// A spec of `count` entries whose bounds and strides are unknown.
static inline SliceSpec tf_slice_spec(const Op *op, int count) {
  return (SliceSpec){.count = count,
                     .begin_mask = op_int(op, "begin_mask"),
                     .end_mask = op_int(op, "end_mask"),
                     .ellipsis_mask = op_int(op, "ellipsis_mask"),
                     .new_axis_mask = op_int(op, "new_axis_mask"),
                     .shrink_axis_mask = op_int(op, "shrink_axis_mask")};
}

// Resolves the op's slice of `dims`, where all its bounds and strides are known.
static inline bool tf_resolve_slice(Arena *arena, const Op *op, Ints dims, Ints begin, Ints end,
                                    Ints strides, StridedSlice *slice, Error *error) {
  if (begin.count != end.count || begin.count != strides.count)
    return fail(error, "begin, end and strides differ in length");
  SliceSpec spec = tf_slice_spec(op, begin.count);
  spec.begin = begin.items, spec.end = end.items, spec.strides = strides.items;
  return strided_slice_resolve(arena, dims, &spec, slice, error);
}
