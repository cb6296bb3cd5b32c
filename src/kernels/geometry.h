// Index arithmetic that the plain and the tuned kernels share.
#pragma once

#include <math.h>

#include "base/tensor.h"
#include "kernels/pooling.h"

// Where element `index` of the row-major `shape` lies under `strides`.
static inline int64_t strided_offset(const Shape *shape, const int64_t *strides, int64_t index) {
  int64_t offset = 0;
  for (int axis = shape->rank - 1; axis >= 0 && index; axis--) {
    offset += index % shape->dims[axis] * strides[axis];
    index /= shape->dims[axis];
  }
  return offset;
}

// Drops axes of size 1, and joins neighbours that each of the `count` arrays of strides steps
// through evenly. At least one axis is left.
void merge_axes(Shape *shape, int64_t *const *strides, int count);

static inline int64_t pixel_offset(ImageShape shape, int64_t image, int64_t y, int64_t x) {
  return ((image * shape.height + y) * shape.width + x) * shape.channels;
}

static inline int64_t tap_position(Sliding axis, int64_t output, int64_t tap) {
  return output * axis.stride + tap * axis.dilation - axis.padding;
}

// How many positions, padding included, the windows of that many neighbouring outputs span.
static inline int64_t reach_of(Sliding axis, int64_t outputs, int64_t taps) {
  return (outputs - 1) * axis.stride + (taps - 1) * axis.dilation + 1;
}

// From `start` up to `end`, which is left out and is not below `start`.
typedef struct {
  int64_t start, end;
} Span;

static inline Span span_at(int64_t start, int64_t size, int64_t limit) {
  return (Span){start, min_int(start + size, limit)};
}
static inline int64_t span_size(Span span) { return span.end - span.start; }

// Those of an output's `taps` that fall inside an input of that `size`.
static inline Span taps_inside(Sliding axis, int64_t output, int64_t taps, int64_t size) {
  int64_t first = tap_position(axis, output, 0);
  if (first >= 0 && tap_position(axis, output, taps - 1) < size) return (Span){0, taps};
  int64_t start = min_int(taps, divide_up(max_int(-first, 0), axis.dilation));
  int64_t end = min_int(taps, divide_up(max_int(size - first, 0), axis.dilation));
  return (Span){start, max_int(start, end)};
}

// Those of the `outputs` whose windows touch no padding.
static inline Span windows_inside(Sliding axis, int64_t taps, int64_t size, int64_t outputs) {
  int64_t last = size - 1 - tap_position(axis, 0, taps - 1);
  int64_t end = last < 0 ? 0 : min_int(last / axis.stride + 1, outputs);
  return (Span){min_int(divide_up(max_int(axis.padding, 0), axis.stride), end), end};
}

// The two inputs that a resized position lies between, and the share of the second.
typedef struct {
  int64_t low, high;
  float fraction;
} Blend;

// In single precision, as TensorFlow computes it.
static inline Blend blend_at(const BilinearF32 *resize, int64_t output, int64_t input_size,
                             int64_t output_size) {
  int corner = resize->align_corners && output_size > 1;
  float scale = (float)(input_size - corner) / (float)(output_size - corner);
  float position =
      resize->half_pixel_centers ? ((float)output + 0.5F) * scale - 0.5F : (float)output * scale;
  float below = floorf(position);
  return (Blend){min_int(max_int((int64_t)below, 0), input_size - 1),
                 min_int((int64_t)ceilf(position), input_size - 1), position - below};
}
