// The geometry of convolutions and pools, from an op's parameters.
#pragma once

#include "base/window.h"
#include "runtime/kernel.h"

typedef struct {
  int rank;
  WindowAxis axes[MAX_RANK];
  Ints output; // Its dimensions.
} Windows;

// Resolves the axis that `strides`, `dilations` and `pads` have at `index`, under that `padding`,
// for an input and a window of those sizes. A list that does not reach so far leaves it plain.
bool resolve_window_axis(const Param *params, int index, int64_t input, int64_t size,
                         WindowAxis *axis, Error *error);
// The same for all the axes of `input`, which may be open.
Windows call_windows(Call *call, const Param *params, Ints input, Ints window);

// Positions in row-major order: within the window, and in the input.
typedef struct {
  int64_t place, input;
} Tap;

// Room for the taps of any one window.
Tap *call_tap_buffer(Call *call, const Windows *windows);
// Lists the taps of the window at a position of the output, without those in the padding.
int64_t window_taps(const Windows *windows, int64_t output, Tap *taps);
