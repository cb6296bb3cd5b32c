// One spatial axis of a convolution or a pooling: its output size and its padding.
#pragma once

#include "base/dims.h"

typedef enum { PADDING_VALID, PADDING_SAME, PADDING_EXPLICIT } Padding;

// From "VALID", "SAME" or "EXPLICIT".
bool padding_from_name(Str name, Padding *padding);

typedef struct {
  int64_t input, size; // Of the image and of the window. Each may be DYNAMIC.
  int64_t stride, dilation;
  Padding padding;
  int64_t pad_before, pad_after; // Given for PADDING_EXPLICIT, else worked out.
  int64_t output;                // Worked out.
} WindowAxis;

// Sets the output size and the padding, as TensorFlow does. What cannot be known is DYNAMIC.
bool window_axis_resolve(WindowAxis *axis, Error *error);

// Where the channels and the first spatial axis are, in a format such as "NHWC", "NCDHW" or
// "NCHW_VECT_C", for a tensor of that rank.
static inline bool format_is_channels_first(Str format) { return str_starts_with(format, "NC"); }
static inline int format_channel_axis(Str format, int rank) {
  return format_is_channels_first(format) ? 1 : rank - 1;
}
static inline int format_spatial_axis(Str format) {
  return format_is_channels_first(format) ? 2 : 1;
}
