#include "base/window.h"

#include <inttypes.h>

bool padding_from_name(Str name, Padding *padding) {
  static const char *const names[] = {"VALID", "SAME", "EXPLICIT"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    *padding = (Padding)i;
    if (str_is(name, names[i])) return true;
  }
  return false;
}

// The odd cell of padding goes after the image.
static void resolve_same(WindowAxis *axis, int64_t extent) {
  axis->output = axis->pad_before = axis->pad_after = DYNAMIC;
  if (axis->input == DYNAMIC) return;
  axis->output = divide_up(axis->input, axis->stride);
  if (extent == DYNAMIC) return;
  int64_t last_start = max_int(axis->output - 1, 0) * axis->stride;
  int64_t total = axis->input ? max_int(0, extent - (axis->input - last_start)) : 0;
  axis->pad_before = total / 2;
  axis->pad_after = total - axis->pad_before;
}

bool window_axis_resolve(WindowAxis *axis, Error *error) {
  if (axis->stride < 1) return fail(error, "stride %" PRId64 " is not positive", axis->stride);
  if (axis->dilation < 1)
    return fail(error, "dilation %" PRId64 " is not positive", axis->dilation);
  if (axis->size < 1 && axis->size != DYNAMIC)
    return fail(error, "window size %" PRId64 " is not positive", axis->size);
  int64_t extent = dim_add(dim_multiply(axis->size - 1, axis->dilation), 1);
  if (extent == DYNAMIC && axis->size != DYNAMIC) return fail(error, "the window is too large");
  if (axis->padding == PADDING_SAME) {
    resolve_same(axis, extent);
    return true;
  }

  if (axis->padding == PADDING_VALID) axis->pad_before = axis->pad_after = 0;
  if (axis->pad_before < 0 || axis->pad_after < 0) return fail(error, "the padding is negative");
  int64_t padded = dim_add(axis->input, dim_add(axis->pad_before, axis->pad_after));
  if (padded == DYNAMIC && axis->input != DYNAMIC) return fail(error, "the padding is too large");
  axis->output = DYNAMIC;
  if (padded == DYNAMIC || extent == DYNAMIC) return true;
  // A window that overhangs the image by less than two strides gives an empty output.
  if (padded < extent && (extent - padded) / axis->stride > 1)
    return fail(error, "a window of %" PRId64 " does not fit in an input of %" PRId64, extent,
                padded);
  axis->output = padded < extent ? 0 : (padded - extent) / axis->stride + 1;
  return true;
}
