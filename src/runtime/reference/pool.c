// Ops that slide a window over all the axes of an array.
#include <math.h>

#include <float.h>

#include "runtime/reference/arithmetic.h"
#include "runtime/reference/kernels.h"
#include "runtime/reference/window.h"

static Windows windows_over(Call *call, int operand) {
  return call_windows(call, dims_of(call->in[operand]), op_ints(call->arena, call->op, "window"));
}

static bool is_plain(const WindowAxis *axis) {
  return axis->size == 1 && axis->stride == 1 && axis->output == axis->input;
}

// Takes off the last axes if the window leaves them alone, and returns how many elements they hold.
static int64_t drop_channels(Windows *windows) {
  int64_t channels = 1;
  while (windows->rank && is_plain(&windows->axes[windows->rank - 1]))
    channels *= windows->axes[--windows->rank].input;
  return channels;
}

static bool is_mean(const Call *call) { return str_is(op_string(call->op, "combiner"), "mean"); }

static void pool(Call *call) {
  const Tensor *x = call->in[0];
  Windows windows = windows_over(call, 0);
  Combiner combiner = call_named_combiner(call, x->dtype);
  if (!call_result(call, 0, x->dtype, windows.output)) return;
  int64_t channels = drop_channels(&windows), pixels = tensor_count(call->out[0]) / channels;
  Number *totals = BUFFER(call, Number, 2 * channels), *numbers = totals + channels;
  Number identity = combiner_identity(&combiner);
  Tap *taps = call_tap_buffer(call, &windows);
  bool averages = is_mean(call), saturates = call_saturates(call);
  bool skips_nan =
      op_bool(call->op, "skips_nan") && x->dtype == DT_F32 && combiner.binary->op == OP_EXEC_max;
  if (skips_nan) identity.f = -FLT_MAX;
  for (int64_t pixel = 0; pixel < pixels; pixel++) {
    int64_t count = window_taps(&windows, pixel, taps);
    for (int64_t c = 0; c < channels; c++) totals[c] = identity;
    for (int64_t k = 0; k < count; k++) {
      load_numbers(x, taps[k].input * channels, 1, channels, numbers);
      for (int64_t c = 0; c < channels; c++)
        if (!skips_nan || !isnan(numbers[c].f))
          totals[c] = combine(&combiner, totals[c], numbers[c]);
      for (int64_t c = 0; !averages && c < channels; c++)
        totals[c] = number_rounded(x->dtype, totals[c]);
    }
    for (int64_t c = 0; averages && c < channels; c++)
      totals[c] = mean_of(x->dtype, totals[c], count);
    for (int64_t c = 0; saturates && c < channels; c++) totals[c] = saturated(totals[c]);
    store_numbers(call->out[0], pixel * channels, channels, totals);
  }
}

// The offset of the first largest element under the taps, in one channel; or -1 with no taps.
static int64_t first_largest(const Tensor *x, const Tap *taps, int64_t count, int64_t channels,
                             int64_t channel) {
  int64_t best = -1;
  Number largest = {0};
  for (int64_t k = 0; k < count; k++) {
    int64_t offset = taps[k].input * channels + channel;
    Number number = load_number(x, offset);
    if (best >= 0 && compare_numbers(x->dtype, number, largest) != ORDER_GREATER) continue;
    best = offset;
    largest = number;
  }
  return best;
}

static void pool_arg_max(Call *call) {
  Windows windows = windows_over(call, 0);
  call_wide_dtype(call, call->in[0]->dtype);
  if (!call_result(call, 0, DT_I64, windows.output)) return;
  int64_t channels = drop_channels(&windows), *offsets = call->out[0]->data;
  Tap *taps = call_tap_buffer(call, &windows);
  for (int64_t pixel = 0; pixel < tensor_count(call->out[0]) / channels; pixel++)
    for (int64_t c = 0, count = window_taps(&windows, pixel, taps); c < channels; c++)
      *offsets++ = first_largest(call->in[0], taps, count, channels, c);
}

static void mean_pool_grad(Call *call) {
  Ints dims = call_ints(call, 1);
  DType dtype = call_real_dtype(call, 0);
  bool has_work = call_result(call, 0, dtype, dims);
  Windows windows = call_windows(call, dims, op_ints(call->arena, call->op, "window"));
  call_same_dims(call, dims_of(call->in[0]), windows.output);
  if (!has_work) return;
  int64_t channels = drop_channels(&windows);
  Tensor sums = call_zeros(call, call->out[0], DT_F64);
  Tensor gradient = call_converted(call, call->in[0], DT_F64);
  Tap *taps = call_tap_buffer(call, &windows);
  for (int64_t pixel = 0; pixel < tensor_count(&gradient) / channels; pixel++)
    for (int64_t k = 0, count = window_taps(&windows, pixel, taps); k < count; k++)
      multiply_add(channels, (Lane){&sums, taps[k].input * channels, 1},
                   (Lane){&gradient, pixel * channels, 1},
                   (Lane){&(Tensor){.data = &(double){1 / (double)count}}, 0, 0});
  convert_elements(call->out[0], &sums);
}

static void patches(Call *call) {
  const Tensor *x = call_min_rank(call, 0, 2), *padding = call_ranked(call, 1, 0);
  Windows windows = windows_over(call, 0);
  require(call, is_plain(&windows.axes[--windows.rank]), "patches cannot span channels");
  int64_t channels = vec_last(dims_of(x)), places = 1;
  for (int i = 0; i < windows.rank; i++) places *= windows.axes[i].size;
  int64_t length = vec_last(windows.output) = dim_multiply(places, channels);
  if (!call_result(call, 0, call_common_dtype(call, 0, 2), windows.output)) return;
  Tensor *result = call->out[0];
  size_t size = dtype_size(x->dtype);
  for (int64_t i = 0; i < tensor_count(result); i++)
    memcpy(element_at(result, i), padding->data, size);
  Tap *taps = call_tap_buffer(call, &windows);
  for (int64_t pixel = 0; pixel < tensor_count(result) / length; pixel++)
    for (int64_t k = 0, count = window_taps(&windows, pixel, taps); k < count; k++)
      memcpy(element_at(result, pixel * length + taps[k].place * channels),
             element_at(x, taps[k].input * channels), channels * size);
}

const Kernel pool_kernels[] = {
    {OP_EXEC_pool, .run = pool},
    {OP_EXEC_pool_arg_max, .run = pool_arg_max},
    {OP_EXEC_mean_pool_grad, .run = mean_pool_grad},
    {OP_EXEC_patches, .run = patches},
    {0},
};
