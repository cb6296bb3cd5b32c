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
