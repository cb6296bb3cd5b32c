// Gathers the windows of a convolution into the rows of a matrix.
#pragma once

#include "kernels/geometry.h"
#include "kernels/tuned/vector.h"

// The input's channels, and `inputs`, count bytes here.
typedef struct {
  ImageShape input_shape, output_shape;
  Sliding y, x;
  int64_t height, width, inputs;
  const char *input;
} Windows;

// The input is already that matrix.
INLINE bool windows_are_pixels(const Windows *windows) {
  ImageShape in = windows->input_shape, out = windows->output_shape;
  return windows->height == 1 && windows->width == 1 && windows->inputs == in.channels &&
         windows->y.stride == 1 && windows->x.stride == 1 && !windows->y.padding &&
         !windows->x.padding && in.height == out.height && in.width == out.width;
}

// The rows lie `stride` bytes apart, and each has a vector to spare at its end.
void LEVEL(gather_windows)(const Windows *windows, int64_t group, Span pixels, char *to,
                           int64_t stride);
