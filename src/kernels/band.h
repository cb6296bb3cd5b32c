// Convolution of a few rows of one image.
#pragma once

#include "kernels/conv.h"
#include "kernels/geometry.h"

// The rows of an input of that `height` that the output's `rows` read.
static inline Span rows_read(Sliding axis, int64_t taps, int64_t height, Span rows) {
  int64_t start = min_int(max_int(tap_position(axis, rows.start, 0), 0), height);
  int64_t end = tap_position(axis, rows.end - 1, taps - 1) + 1;
  return (Span){start, span_size(rows) ? min_int(max_int(end, start), height) : start};
}

// The convolution that makes just `rows` from an input that has just the rows `read`.
static inline ConvF32 conv_band(ConvF32 conv, Span rows, Span read) {
  conv.input_shape.batch = conv.output_shape.batch = 1;
  conv.input_shape.height = span_size(read);
  conv.output_shape.height = span_size(rows);
  conv.y.padding = read.start - tap_position(conv.y, rows.start, 0);
  return conv;
}

// Enough for any band of up to `rows`, on one thread.
static inline size_t conv_band_scratch(Isa isa, ConvF32 conv, int64_t rows) {
  size_t most = 0;
  conv.y.padding = 1; // As a band may have.
  conv.output_shape.batch = 1;
  for (conv.output_shape.height = rows; conv.output_shape.height; conv.output_shape.height--)
    most = max_int((int64_t)most, (int64_t)conv_f32_scratch(&(Cpu){.isa = isa}, &conv));
  return most;
}
