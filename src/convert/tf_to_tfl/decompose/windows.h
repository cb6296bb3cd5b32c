// The windows of a convolution or a pooling over a [batch, height, width, channels] image.
#pragma once

#include "base/window.h"
#include "ir/ir.h"

// From the op's strides, padding and dilations or rates. False unless the height, width and
// channels of `image` are known, and there are few enough windows to list their taps.
bool resolve_image_windows(Arena *arena, const Op *op, Type image, Ints size, WindowAxis axes[2]);
