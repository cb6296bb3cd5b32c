// The geometry of convolutions and pools, from an op's parameters.
#pragma once

#include "base/limits.h"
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

// Those of an op with a `window`, over all the axes of `x`.
Windows pool_windows(Call *call, const Tensor *x);

// The window leaves it as it is.
static inline bool is_plain_axis(const WindowAxis *axis) {
  return axis->size == 1 && axis->stride == 1 && axis->output == axis->input;
}
// Takes off the last axes if they are plain, and returns how many elements they hold.
int64_t drop_channels(Windows *windows);

// Positions in row-major order: within the window, and in the input.
typedef struct {
  int64_t place, input;
} Tap;

// Room for the taps of any one window.
Tap *call_tap_buffer(Call *call, const Windows *windows);
// Lists the taps of the window at a position of the output, without those in the padding.
int64_t list_taps(const Windows *windows, int64_t output, Tap *taps);
// The same, outside a task of the pool, with a look at the time.
static inline int64_t window_taps(const Windows *windows, int64_t output, Tap *taps) {
  limits_check();
  return list_taps(windows, output, taps);
}
