// The geometry of convolutions and pools, from an op's attributes.
#pragma once

#include "base/window.h"
#include "runtime/kernel.h"

typedef struct {
  int rank;
  WindowAxis axes[MAX_RANK];
  Ints output; // Its dimensions.
} Windows;

// Reads `strides`, `dilations`, `padding` and `pads`, which are over the axes of `input`.
Windows call_windows(Call *call, Ints input, Ints window);

// Positions in row-major order: within the window, and in the input.
typedef struct {
  int64_t place, input;
} Tap;

// Room for the taps of any one window.
Tap *call_tap_buffer(Call *call, const Windows *windows);
// Lists the taps of the window at a position of the output, without those in the padding.
int64_t window_taps(const Windows *windows, int64_t output, Tap *taps);

// What the three convolution ops share, whichever of the three arrays is their result.
typedef struct {
  Windows windows; // Over the spatial axes.
  Ints input, filter, output;
  int64_t groups, group_inputs, group_outputs;
} Convolution;

Convolution call_convolution(Call *call);
