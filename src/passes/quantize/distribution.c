#include "passes/quantize/distribution.h"

#include <math.h>

enum { BIN_SHIFT = 32 - BIN_BITS, MOST_BINNED = 1 << 15, LANES = 16 };

static float *bin_of(const Distribution *distribution, float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return &distribution->bins[bits >> BIN_SHIFT];
}

// In lanes, so that the compiler can use vectors.
static Range range_of(const float *values, int64_t count) {
  float low[LANES] = {0}, high[LANES] = {0}, poison[LANES] = {0}, rest[LANES] = {0};
  int64_t whole = count - count % LANES;
  memcpy(rest, values + whole, (size_t)(count - whole) * sizeof *values);
  for (int64_t start = 0; start <= whole; start += LANES) {
    const float *block = start < whole ? values + start : rest;
    for (int lane = 0; lane < LANES; lane++) {
      low[lane] = block[lane] < low[lane] ? block[lane] : low[lane];
      high[lane] = block[lane] > high[lane] ? block[lane] : high[lane];
      poison[lane] += block[lane] * 0;
    }
  }
  Range range = {0};
  for (int lane = 0; lane < LANES; lane++) {
    range.min = fmin(range.min, low[lane]);
    range.max = isnan(poison[lane]) ? INFINITY : fmax(range.max, high[lane]);
  }
  return range;
}

static void add_to_means(Arena *arena, Distribution *distribution, const Tensor *tensor) {
  int64_t count = tensor_count(tensor);
  int64_t channels = tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1] : 1;
  if (!distribution->count) {
    distribution->channels = channels;
    distribution->means = NEW_ARRAY(arena, double, channels);
  }
  if (distribution->channels != channels) distribution->channels = 0;
  if (!distribution->channels) return;
  double total = (double)(distribution->count + count), share = (double)channels / total;
  double *means = distribution->means;
  for (int64_t i = 0; i < channels; i++) means[i] *= (double)distribution->count / total;
  const float *values = tensor->data;
  for (int64_t row = 0; row < count; row += channels)
    for (int64_t i = 0; i < channels; i++) means[i] += values[row + i] * share;
}

void distribution_add(Arena *arena, Distribution *distribution, const Tensor *values) {
  int64_t count = tensor_count(values);
  if (!count) return;
  if (!distribution->bins) distribution->bins = NEW_ARRAY(arena, float, 1 << BIN_BITS);
  add_to_means(arena, distribution, values);
  const float *data = values->data;
  Range range = range_of(data, count);
  distribution->range =
      (Range){fmin(distribution->range.min, range.min), fmax(distribution->range.max, range.max)};
  distribution->count += count;
  if (count <= MOST_BINNED) {
    for (int64_t i = 0; i < count; i++) ++*bin_of(distribution, data[i]);
    return;
  }
  // A part stands for all. Steps of the golden ratio fall into no rhythm with the tensor's axes.
  uint64_t position = (uint64_t)distribution->count * UINT64_C(0x2545f4914f6cdd1d);
  for (int i = 0; i < MOST_BINNED; i++) {
    position += UINT64_C(0x9e3779b97f4a7c15);
    int64_t index = (int64_t)((double)(position >> 11) * 0x1p-53 * (double)count);
    *bin_of(distribution, data[min_int(index, count - 1)]) += (float)count / MOST_BINNED;
  }
  ++*bin_of(distribution, (float)range.min);
  ++*bin_of(distribution, (float)range.max);
}

typedef struct {
  double value, count;
} Bin;
typedef Vec(Bin) Bins;

static Bins filled_bins(const Distribution *distribution, Arena *scratch) {
  Bins bins = {0};
  for (uint32_t i = 0; distribution->bins && i < 1U << BIN_BITS; i++) {
    if (distribution->bins[i] == 0) continue;
    uint32_t bits = i << BIN_SHIFT | 1U << (BIN_SHIFT - 1);
    float middle;
    memcpy(&middle, &bits, sizeof middle);
    double value = fmin(fmax(middle, distribution->range.min), distribution->range.max);
    vec_push(scratch, &bins, (Bin){value, distribution->bins[i]});
  }
  return bins;
}

static double squared_error(Bins bins, Range range, double step, double clipping_weight) {
  double total = 0, rounding = step * step / 12;
  FOR_EACH(bin, bins) {
    double beyond = bin.value > range.max   ? bin.value - range.max
                    : bin.value < range.min ? range.min - bin.value
                                            : 0;
    double square = bin.value * bin.value; // What rounding to 0 loses.
    total +=
        bin.count * (clipping_weight * beyond * beyond + (square < rounding ? square : rounding));
  }
  return total;
}

Range least_error_range(const Distribution *distribution, int bits, Arena *scratch) {
  // Errors of rounding cancel in later sums, but those of clipping all point one way. And other
  // inputs will reach further than the samples have.
  static const double CLIPPING_WEIGHT = 4, SHRINK = 0.97;
  Bins bins = filled_bins(distribution, scratch);
  double steps = ldexp(1, bits) - 1;
  Range best = distribution->range;
  double least = squared_error(bins, best, (best.max - best.min) / steps, CLIPPING_WEIGHT);
  for (bool has_improved = true; has_improved;) {
    has_improved = false;
    Range narrower[] = {{best.min * SHRINK, best.max}, {best.min, best.max * SHRINK}};
    for (Range *range = narrower; range < narrower + COUNT_OF(narrower); range++) {
      double error =
          squared_error(bins, *range, (range->max - range->min) / steps, CLIPPING_WEIGHT);
      if (!(error < least * 0.9999)) continue;
      best = *range;
      least = error;
      has_improved = true;
    }
  }
  return best;
}

double storage_error(const Distribution *distribution, Type element, Arena *scratch) {
  Quantization form = quantization_of(element);
  double step = form.scales[0], power = 0;
  Range range = {step * (double)(form.min - form.zero_points[0]),
                 step * (double)(form.max - form.zero_points[0])};
  Bins bins = filled_bins(distribution, scratch);
  FOR_EACH(bin, bins) power += bin.count * bin.value * bin.value;
  return power > 0 && isfinite(power) ? sqrt(squared_error(bins, range, step, 1) / power) : 0;
}
