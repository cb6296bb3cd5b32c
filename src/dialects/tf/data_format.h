// Where the batch, feature and spatial axes lie in a `data_format` such as "NHWC" or "NCDHW".
#pragma once

#include "ir/op.h"

// False for an op without the attribute.
static inline bool tf_is_channels_first(const Op *op) {
  return str_starts_with(op_string(op, "data_format"), "NC");
}
// The batch is always axis 0.
static inline int tf_feature_axis(const Op *op, int rank) {
  return tf_is_channels_first(op) ? 1 : rank - 1;
}
// `index` counts the spatial axes from 0.
static inline int tf_spatial_axis(const Op *op, int index) {
  return index + (tf_is_channels_first(op) ? 2 : 1);
}
