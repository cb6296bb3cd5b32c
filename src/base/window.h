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
