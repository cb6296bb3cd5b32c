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

// One row of taps for the output's column `x`. The row of the input is at `offset`.
INLINE void gather_each_tap(const Windows *w, int64_t offset, int64_t x, char *to) {
  const ImageShape in = w->input_shape;
  for (int64_t tap = 0; tap < w->width; tap++, to += w->inputs) {
    int64_t column = tap_position(w->x, x, tap), from = offset + column * in.channels;
    if (column >= 0 && column < in.width)
      copy_taps(to, w->input + from, w->inputs, image_count(in) - from);
    else
      clear_taps(to, w->inputs);
  }
}

// The columns of the output for which a row of taps is one run of the input's bytes.
static Span whole_columns(const Windows *w) {
  if (w->x.dilation > 1 || w->inputs != w->input_shape.channels) return (Span){0};
  return windows_inside(w->x, w->width, w->input_shape.width, w->output_shape.width);
}

// One row of taps, for each of the output's `columns`.
INLINE void gather_taps(const Windows *w, int64_t offset, Span columns, Span whole, char *to,
                        int64_t stride) {
  const int64_t size = image_count(w->input_shape), run = w->width * w->inputs;
  const int64_t end = min_int(whole.end, columns.end), step = w->x.stride * w->inputs;
  int64_t x = columns.start;
  for (; x < min_int(whole.start, columns.end); x++, to += stride)
    gather_each_tap(w, offset, x, to);
  int64_t from = offset + tap_position(w->x, x, 0) * w->inputs;
  for (; x < end; x++, to += stride, from += step) copy_taps(to, w->input + from, run, size - from);
  for (; x < columns.end; x++, to += stride) gather_each_tap(w, offset, x, to);
}

void LEVEL(gather_windows)(const Windows *windows, int64_t group, Span pixels, char *to,
                           int64_t stride) {
  const Windows w = *windows;
  const ImageShape in = w.input_shape, out = w.output_shape;
  const int64_t run = w.width * w.inputs;
  const Span whole = whole_columns(&w);
  for (int64_t pixel = pixels.start; pixel < pixels.end;) {
    int64_t row = pixel / out.width, image = row / out.height;
    Span columns = span_at(pixel % out.width, pixels.end - pixel, out.width);
    for (int64_t tap = 0; tap < w.height; tap++) {
      int64_t y = tap_position(w.y, row % out.height, tap);
      if (y >= 0 && y < in.height)
        gather_taps(&w, pixel_offset(in, image, y, 0) + group * w.inputs, columns, whole,
                    to + tap * run, stride);
      else
        for (int64_t i = 0; i < span_size(columns); i++)
          clear_taps(to + i * stride + tap * run, run);
    }
    pixel += span_size(columns);
    to += span_size(columns) * stride;
  }
}
