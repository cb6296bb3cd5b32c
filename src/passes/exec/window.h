// The window attributes of `exec` ops: `strides`, `dilations`, `padding` and `pads`.
#pragma once

#include "base/window.h"
#include "ir/attr.h"

// Resolves the axis that the lists in the dictionary `attrs` have at `index`, for an input and a
// window of those sizes. A list that does not reach so far leaves the axis plain.
bool read_window_axis(Arena *arena, Attr attrs, int index, int64_t input, int64_t size,
                      WindowAxis *axis, Error *error);
