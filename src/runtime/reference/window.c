#include "runtime/reference/window.h"

static int64_t item_or(const Param *params, const char *name, int index, int64_t absent) {
  Ints list = param_ints(params, name);
  return index < list.count ? list.items[index] : absent;
}

bool resolve_window_axis(const Param *params, int index, int64_t input, int64_t size,
                         WindowAxis *axis, Error *error) {
  *axis = (WindowAxis){.input = input,
                       .size = size,
                       .stride = item_or(params, "strides", index, 1),
                       .dilation = item_or(params, "dilations", index, 1),
                       .pad_before = item_or(params, "pads", 2 * index, 0),
                       .pad_after = item_or(params, "pads", 2 * index + 1, 0)};
  if (!padding_from_name(param_string(params, "padding"), &axis->padding))
    return fail(error, "the padding is of no known kind");
  return window_axis_resolve(axis, error);
}

static void check_length(Call *call, const Param *params, const char *name, int count) {
  int given = param_ints(params, name).count;
  require(call, !given || given == count, "'%s' must have %d numbers, not %d", name, count, given);
}

Windows call_windows(Call *call, const Param *params, Ints input, Ints window) {
  int rank = input.count;
  require(call, window.count == rank, "a window of %s does not fit an input of %s",
          dims_text(window).text, dims_text(input).text);
  check_length(call, params, "strides", rank);
  check_length(call, params, "pads", 2 * rank);
  check_length(call, params, "dilations", rank);
  Windows windows = {rank, .output = ints_filled(call->arena, rank, 0)};
  for (int i = 0; i < rank; i++) {
    require(call, window.items[i], "a window of %s is empty", dims_text(window).text);
    call_check(call, resolve_window_axis(params, i, input.items[i], window.items[i],
                                         &windows.axes[i], call_error(call)));
    windows.output.items[i] = windows.axes[i].output;
  }
  require(call, open_shape_from_dims(window, &(Shape){0}, call_error(call)),
          "the window is too large");
  return windows;
}

Windows pool_windows(Call *call, const Tensor *x) {
  Ints window = param_ints(call->params, "window");
  require(call, !ints_contain(window, DYNAMIC), "a window's size is negative");
  return call_windows(call, call->params, dims_of(x), window);
}

int64_t drop_channels(Windows *windows) {
  int64_t channels = 1;
  while (windows->rank && is_plain_axis(&windows->axes[windows->rank - 1]))
    channels *= windows->axes[--windows->rank].input;
  return channels;
}

Tap *call_tap_buffer(Call *call, const Windows *windows) {
  int64_t count = 1;
  for (int i = 0; i < windows->rank; i++)
    count *= max_int(1, min_int(windows->axes[i].size, windows->axes[i].input));
  return BUFFER(call, Tap, count);
}

// From the last axis to the first, each repeats the taps of those after it.
int64_t list_taps(const Windows *windows, int64_t output, Tap *taps) {
  int64_t count = 1;
  Tap stride = {1, 1};
  taps[0] = (Tap){0, 0};
  for (int i = windows->rank - 1; i >= 0; i--) {
    const WindowAxis *axis = &windows->axes[i];
    int64_t origin = output % axis->output * axis->stride - axis->pad_before;
    int64_t first = divide_up(max_int(-origin, 0), axis->dilation);
    int64_t end = min_int(axis->size, divide_up(max_int(axis->input - origin, 0), axis->dilation));
    if (end <= first) return 0;
    for (int64_t place = end - 1; place >= first; place--)
      for (int64_t k = 0; k < count; k++)
        taps[(place - first) * count + k] =
            (Tap){taps[k].place + place * stride.place,
                  taps[k].input + (origin + place * axis->dilation) * stride.input};
    count *= end - first;
    output /= axis->output;
    stride = (Tap){stride.place * axis->size, stride.input * axis->input};
  }
  return count;
}
