#include "kernels/tuned/windows.h"

typedef char Bytes __attribute__((vector_size(sizeof(Floats)), aligned(1), may_alias));

// A whole vector for so few bytes would mostly cross a cache line.
enum { SHORT_RUN = 16 };

// Copies whole vectors if the input has `readable` bytes for them. The excess falls on taps that
// are yet to be written, or on the spare room after the last.
INLINE void copy_taps(char *to, const char *from, int64_t size, int64_t readable) {
  if (size <= SHORT_RUN && readable >= SHORT_RUN) {
    memcpy(to, from, SHORT_RUN);
    return;
  }
  if (size + (int64_t)sizeof(Bytes) > readable) {
    memcpy(to, from, size);
    return;
  }
  for (int64_t i = 0; i < size; i += sizeof(Bytes)) *(Bytes *)(to + i) = *(const Bytes *)(from + i);
}

INLINE void clear_taps(char *to, int64_t size) {
  if (size <= SHORT_RUN)
    memset(to, 0, SHORT_RUN);
  else
    memset(to, 0, size);
}

// One row of taps, for each of the output's `columns`. The row of the input is at `offset`.
static void gather_taps(const Windows *shared, int64_t offset, Span columns, char *to,
                        int64_t stride) {
  const Windows w = *shared;
  const ImageShape in = w.input_shape;
  const int64_t size = image_count(in), run = w.width * w.inputs;
  int64_t last_whole = w.x.dilation == 1 && w.inputs == in.channels ? in.width - w.width : -1;
  for (int64_t x = columns.start; x < columns.end; x++, to += stride) {
    int64_t first = tap_position(w.x, x, 0), from = offset + first * in.channels;
    if (first >= 0 && first <= last_whole) {
      copy_taps(to, w.input + from, run, size - from);
      continue;
    }
    for (int64_t tap = 0; tap < w.width; tap++, first += w.x.dilation) {
      from = offset + first * in.channels;
      if (first >= 0 && first < in.width)
        copy_taps(to + tap * w.inputs, w.input + from, w.inputs, size - from);
      else
        clear_taps(to + tap * w.inputs, w.inputs);
    }
  }
}

void LEVEL(gather_windows)(const Windows *windows, int64_t group, Span pixels, char *to,
                           int64_t stride) {
  ImageShape in = windows->input_shape, out = windows->output_shape;
  int64_t run = windows->width * windows->inputs;
  for (int64_t pixel = pixels.start; pixel < pixels.end;) {
    int64_t row = pixel / out.width, image = row / out.height;
    Span columns = span_at(pixel % out.width, pixels.end - pixel, out.width);
    for (int64_t tap = 0; tap < windows->height; tap++) {
      int64_t y = tap_position(windows->y, row % out.height, tap);
      if (y >= 0 && y < in.height)
        gather_taps(windows, pixel_offset(in, image, y, 0) + group * windows->inputs, columns,
                    to + tap * run, stride);
      else
        for (int64_t i = 0; i < span_size(columns); i++)
          clear_taps(to + i * stride + tap * run, run);
    }
    pixel += span_size(columns);
    to += span_size(columns) * stride;
  }
}
