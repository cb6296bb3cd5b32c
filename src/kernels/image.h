// The geometry that convolution and pooling share.
#pragma once

#include <stdint.h>

typedef struct {
  int64_t batch, height, width, channels;
} ImageShape;

static inline int64_t image_count(ImageShape shape) {
  return shape.batch * shape.height * shape.width * shape.channels;
}

// Along one axis, tap `t` of output `o` reads input `o * stride + t * dilation - padding`. What
// lies outside the input is padding, so the output's size implies the padding after it.
typedef struct {
  int64_t stride, dilation; // At least 1.
  int64_t padding;          // Before the input. A negative one crops.
} Sliding;
