// Sliding windows as a strided view: with its padding written out, an image has an axis for the
// taps and one for the outputs in place of each of its own. Pools, patches and the general
// convolutions are then loops, copies and products over that view.
#pragma once

#include "kernels/loop.h"
#include "runtime/reference/numbers.h"
#include "runtime/reference/window.h"

// Whether padding the image costs little beside the work, and the view has few enough axes.
bool has_window_view(const Windows *windows);

typedef struct {
  Tensor image; // From the first tap of the first window on. It may be a part of the operand.
  int64_t tap_strides[MAX_RANK], output_strides[MAX_RANK];
} WindowView;

// `windows` has an axis for each of `x`. A negative padding crops. `filler` is one element.
WindowView view_windows(Call *call, const Tensor *x, const Windows *windows, const void *filler);

// The axes of a loop, and the strides of up to three arrays along them.
typedef struct {
  Shape shape;
  View views[3];
  bool is_reduced[MAX_RANK];
} Nest;

// Adds an innermost axis, unless its size is 1.
void nest_add(Nest *nest, int64_t size, bool is_reduced, const int64_t *strides);
#define NEST_ADD(nest, size, is_reduced, ...)                                                      \
  nest_add(nest, size, is_reduced, (int64_t[3]){__VA_ARGS__})
// Copies the second array into the first.
void copy_nest(Call *call, const Nest *nest, DType dtype, void *to, const void *from);

static inline WindowAxis plain_axis(int64_t size) {
  return (WindowAxis){size, 1, 1, 1, .output = size};
}
