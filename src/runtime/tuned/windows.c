#include "runtime/tuned/windows.h"

#include <math.h>

#include "kernels/copy.h"
#include "runtime/nested.h"

// From the first tap of the first window to the last of the last.
static int64_t reach(const WindowAxis *axis) {
  return dim_add(dim_add(dim_multiply(axis->output - 1, axis->stride),
                         dim_multiply(axis->size - 1, axis->dilation)),
                 1);
}

bool has_window_view(const Windows *windows) {
  double padded = 1, inputs = 1, work = 1, taps = 1, inside = 1;
  int axes = 0;
  for (const WindowAxis *axis = windows->axes; axis < windows->axes + windows->rank; axis++) {
    if (!axis->input || !axis->output || reach(axis) == DYNAMIC) return false;
    padded *= fmax((double)reach(axis), (double)(axis->input + max_int(axis->pad_before, 0)));
    inputs *= (double)axis->input, work *= (double)axis->output;
    taps *= (double)axis->size, inside *= (double)min_int(axis->size, axis->input);
    axes += (axis->size > 1) + (axis->output > 1);
  }
  return axes + 2 <= MAX_RANK && taps <= 64 * inside && padded <= 8 * inputs + work * inside + 1e5;
}

WindowView view_windows(Call *call, const Tensor *x, const Windows *windows, const void *filler) {
  int64_t paddings[2 * MAX_RANK];
  bool is_padded = false;
  for (int i = 0; i < windows->rank; i++) {
    const WindowAxis *axis = &windows->axes[i];
    paddings[2 * i] = max_int(axis->pad_before, 0);
    paddings[2 * i + 1] = max_int(reach(axis) - axis->pad_before - axis->input, 0);
    is_padded |= paddings[2 * i] || paddings[2 * i + 1];
  }
  WindowView view = {.image = *x};
  if (is_padded)
    view.image = call_op(call, "exec.pad", NULL,
                         TENSORS(*x, list_tensor((Ints){paddings, 2 * windows->rank, 0}),
                                 {x->dtype, .data = (void *)filler}),
                         x->dtype, NULL);
  int64_t stride = 1;
  for (int i = windows->rank - 1; i >= 0; stride *= view.image.shape.dims[i--]) {
    const WindowAxis *axis = &windows->axes[i];
    view.tap_strides[i] = axis->size > 1 ? axis->dilation * stride : 0;
    view.output_strides[i] = axis->output > 1 ? axis->stride * stride : 0;
    view.image.data = element_at(&view.image, max_int(-axis->pad_before, 0) * stride);
  }
  return view;
}

void nest_add(Nest *nest, int64_t size, bool is_reduced, const int64_t *strides) {
  if (size == 1) return;
  int axis = nest->shape.rank++;
  nest->shape.dims[axis] = size, nest->is_reduced[axis] = is_reduced;
  for (int i = 0; i < COUNT_OF(nest->views); i++) nest->views[i].strides[axis] = strides[i];
}

void copy_nest(Call *call, const Nest *nest, DType dtype, void *to, const void *from) {
  int64_t size = (int64_t)dtype_size(dtype);
  Copy copy =
      copy_plan(call->cpu->isa, size, &nest->shape, nest->views[0].strides, nest->views[1].strides);
  copy_in_parallel(call->cpu->pool, &copy, (char *)to + nest->views[0].start * size,
                   (const char *)from + nest->views[1].start * size);
}
