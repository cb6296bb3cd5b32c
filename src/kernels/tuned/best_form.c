// The cost model that chooses the form of a filter.
//
// It counts vector operations for direct convolution, by columns, for bf16 and for each size of
// Winograd tile: the products, the transforms or the gathering of windows, and the fetching of
// weights from memory, which dominates where an image has few pixels.
#include "kernels/tuned/conv.h"

// In the time of one multiplication of vectors.
static double estimate_time(ConvF32 conv, FilterForm form) {
  const double transform_time = 6, fetch_time = 0.8 * LANES; // For each vector; from memory.
  const double rounding_time = 12;                           // For each row, however short.
  FilterShape shape = conv.filter.shape;
  conv.filter.form = form;
  double inputs = (double)shape.inputs / LANES, outputs = (double)divide_up(shape.outputs, LANES);
  double points = (double)(is_winograd(form) ? winograd_points(form) : shape.height * shape.width);
  double tiles = (double)tile_count(conv.output_shape, max_int(form, 1));
  double products = (double)shape.inputs * outputs * (fmax(tiles, fetch_time) + fetch_time / 4);
  if (form == FILTER_BY_COLUMNS)
    return tiles *
           (double)(shape.height * shape.inputs * divide_up(shape.width * shape.outputs, LANES) +
                    2 * shape.width);
  if (is_winograd(form))
    return points * (products + tiles * transform_time * (ceil(inputs) + outputs));
  double gathering = points == 1 || LEVEL(prefers_sliding)(&conv) ? 0 : 2 * ceil(inputs);
  if (form == FILTER_BF16)
    return points * (products / 2 + tiles * (gathering + inputs)) + tiles * rounding_time;
  return points * (products + tiles * gathering);
}

FilterForm LEVEL(conv_best_form)(const Cpu *cpu, const ConvF32 *conv) {
  FilterShape shape = conv->filter.shape;
  if (conv->transposed || shape.groups > 1) return FILTER_DIRECT;
  bool allows_winograd = shape.height == 3 && shape.width == 3 && conv->y.stride == 1 &&
                         conv->x.stride == 1 && conv->y.dilation == 1 && conv->x.dilation == 1;
  bool allows_bf16 = HAS_BF16 && cpu->uses_bf16;
  // Memory and the last digits are given up only for a clear gain.
  FilterForm best = FILTER_DIRECT;
  double least = 0.85 * estimate_time(*conv, FILTER_DIRECT);
  if (shape.outputs <= LANES / 2 && conv->x.stride == 1 && LEVEL(prefers_sliding)(conv) &&
      estimate_time(*conv, FILTER_BY_COLUMNS) < least)
    least = estimate_time(*conv, best = FILTER_BY_COLUMNS);
  for (FilterForm form = FILTER_BF16; form <= FILTER_WINOGRAD_4; form *= 2) {
    if (!(is_winograd(form) ? allows_winograd : allows_bf16) || estimate_time(*conv, form) >= least)
      continue;
    least = estimate_time(*conv, best = form);
  }
  return best;
}
