// Ops that slide a window over all the axes of an array.
#include <float.h>
#include <math.h>

#include "runtime/reference/arithmetic.h"
#include "runtime/reference/window.h"

static void pool_shape(Call *call) {
  const Tensor *x = call->in[0];
  call_result(call, 0, x->dtype, pool_windows(call, x).output);
  call_named_combiner(call, x->dtype);
}

static void pool(Call *call) {
  const Tensor *x = call->in[0];
  Windows windows = pool_windows(call, call->in[0]);
  Combiner combiner = call_named_combiner(call, x->dtype);
  int64_t channels = drop_channels(&windows), pixels = tensor_count(call->out[0]) / channels;
  Number *totals = BUFFER(call, Number, 2 * channels), *numbers = totals + channels;
  Number identity = combiner_identity(&combiner);
  Tap *taps = call_tap_buffer(call, &windows);
  bool averages = param_is(call->params, "combiner", "mean"), saturates = call_saturates(call);
  bool skips_nan = param_bool(call->params, "skips_nan") && x->dtype == DT_F32 &&
                   param_is(call->params, "combiner", "max");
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

static void pool_arg_max_shape(Call *call) {
  call_wide_dtype(call, call->in[0]->dtype);
  call_result(call, 0, DT_I64, pool_windows(call, call->in[0]).output);
}

static void pool_arg_max(Call *call) {
  Windows windows = pool_windows(call, call->in[0]);
  int64_t channels = drop_channels(&windows), *offsets = call->out[0]->data;
  Tap *taps = call_tap_buffer(call, &windows);
  for (int64_t pixel = 0; pixel < tensor_count(call->out[0]) / channels; pixel++)
    for (int64_t c = 0, count = window_taps(&windows, pixel, taps); c < channels; c++)
      *offsets++ = first_largest(call->in[0], taps, count, channels, c);
}

static void mean_pool_grad_shape(Call *call) {
  Ints gradient = dims_of(call->in[0]);
  call_result(call, 0, call_real_dtype(call, 0),
              call_knows(call, 1) ? call_listed_dims(call, 1) : open_dims(call, gradient.count));
  call_same_dims(call, gradient, pool_windows(call, call->out[0]).output);
}

static void mean_pool_grad(Call *call) {
  Windows windows = pool_windows(call, call->out[0]);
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

static void patches_shape(Call *call) {
  Ints own = call_min_rank(call, 0, 2);
  call_ranked(call, 1, 0);
  Windows windows = pool_windows(call, call->in[0]);
  require(call, is_plain_axis(&windows.axes[own.count - 1]), "patches cannot span channels");
  vec_last(windows.output) =
      dim_multiply(dims_product(param_ints(call->params, "window")), vec_last(own));
  call_result(call, 0, call_common_dtype(call, 0, 2), windows.output);
}

static void patches(Call *call) {
  const Tensor *x = call->in[0], *padding = call->in[1];
  Tensor *result = call->out[0];
  Windows windows = pool_windows(call, x);
  windows.rank--;
  int64_t channels = vec_last(dims_of(x)), length = vec_last(dims_of(result));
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
    {"exec.pool", pool_shape, .run = pool},
    {"exec.pool_arg_max", pool_arg_max_shape, .run = pool_arg_max},
    {"exec.mean_pool_grad", mean_pool_grad_shape, .run = mean_pool_grad},
    {"exec.patches", patches_shape, .run = patches},
    {0},
};
