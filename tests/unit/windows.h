// Random sliding windows, for pools and convolutions.
#pragma once

#include "kernels.h"

typedef struct {
  Ints input, window, strides, dilations, pads, output;
  const char *padding;
} RandomWindows;

static inline void add_window_axis(Arena *arena, RandomWindows *windows, const int64_t *numbers) {
  Ints *lists[] = {&windows->input, &windows->window, &windows->strides, &windows->dilations,
                   &windows->pads,  &windows->pads,   &windows->output};
  for (int i = 0; i < COUNT_OF(lists); i++) vec_push(arena, lists[i], numbers[i]);
}

static inline void add_plain_axis(Trial *trial, RandomWindows *windows, int64_t size) {
  add_window_axis(trial->arena, windows, (int64_t[]){size, 1, 1, 1, 0, 0, size});
}

// Its windows may lie partly or wholly in the padding. The input has up to about `most` elements.
static inline void add_random_axis(Trial *trial, RandomWindows *windows, int64_t taps,
                                   int64_t most) {
  if (!windows->padding)
    windows->padding = PICK_OF(trial, const char *, "EXPLICIT", "EXPLICIT", "SAME", "VALID");
  int64_t size = pick(trial, 1, taps), stride = one_in(trial, 2) ? 1 : pick(trial, 1, 4);
  int64_t dilation = one_in(trial, 4) ? pick(trial, 2, 3) : 1, reach = (size - 1) * dilation + 1;
  int64_t before = *windows->padding == 'E' ? pick(trial, 0, 3) : 0;
  int64_t after = *windows->padding == 'E' ? pick(trial, 0, 3) : 0;
  int64_t input = pick(trial, 1, most), output = divide_up(input, stride);
  if (*windows->padding != 'S') {
    input += max_int(reach - 1 - before - after, 0);
    output = (input + before + after - reach) / stride + 1;
  }
  add_window_axis(trial->arena, windows,
                  (int64_t[]){input, size, stride, dilation, before, after, output});
}

#define WINDOW_PARAMS(windows, ...)                                                                \
  PARAMS({"strides", .ints = (windows).strides}, {"dilations", .ints = (windows).dilations},       \
         {"padding", .text = str((windows).padding ? (windows).padding : "VALID")},                \
         {"pads", .ints = (windows).pads}, __VA_ARGS__)
