// Where the batch, feature and spatial axes lie in a `data_format` such as "NHWC" or "NCDHW".
#pragma once

#include "base/window.h"
#include "ir/op.h"

// False for an op without the attribute.
static inline bool tf_is_channels_first(const Op *op) {
  return format_is_channels_first(op_string(op, "data_format"));
}
// The batch is always axis 0.
static inline int tf_feature_axis(const Op *op, int rank) {
  return format_channel_axis(op_string(op, "data_format"), rank);
}
// `index` counts the spatial axes from 0.
static inline int tf_spatial_axis(const Op *op, int index) {
  return index + format_spatial_axis(op_string(op, "data_format"));
}
