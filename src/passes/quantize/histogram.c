// What a choice of range would cost a tensor.
#include <math.h>

#include "passes/quantize/distribution.h"

// A bin holds the floats that agree in sign, exponent and the first five bits after the point.
enum { BIN_BITS = 14, BIN_SHIFT = 32 - BIN_BITS };

static uint32_t bin_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits >> BIN_SHIFT;
}

static float middle_of(uint32_t bin) {
  uint32_t bits = bin << BIN_SHIFT | 1U << (BIN_SHIFT - 1);
  float middle;
  memcpy(&middle, &bits, sizeof middle);
  return middle;
}

void clamp_histogram(Histogram *histogram, Range limits) {
  Range *range = &histogram->range;
  *range = (Range){fmax(range->min, limits.min), fmin(range->max, limits.max)};
  for (int i = 0; i < histogram->bins.count; i++) {
    double *value = &histogram->bins.items[i].value;
    *value = fmin(fmax(*value, range->min), range->max);
  }
}

Histogram histogram_of(Arena *arena, const Distribution *distribution, const double *factors) {
  Histogram histogram = {0};
  Arena *scratch = arena_create(arena);
  double *counts = NEW_ARRAY(scratch, double, 1 << BIN_BITS);
  double weight = (double)distribution->count / fmax(distribution->drawn.count, 1);
  FOR_EACH(drawn, distribution->drawn)
    counts[bin_of(factors ? drawn.value * (float)factors[(int)drawn.channel] : drawn.value)] +=
        weight;
  for (int64_t i = 0; i < distribution->channel_count; i++) {
    Range range = distribution->channels[i].range;
    if (factors) range = (Range){range.min * factors[i], range.max * factors[i]};
    histogram.range = joined_ranges(histogram.range, range);
    // The draws are likely to have missed these.
    counts[bin_of((float)range.min)] += weight > 1;
    counts[bin_of((float)range.max)] += weight > 1;
  }
  for (uint32_t i = 0; i < 1U << BIN_BITS; i++)
    if (counts[i] > 0) vec_push(arena, &histogram.bins, (Bin){middle_of(i), counts[i]});
  arena_destroy(scratch);
  clamp_histogram(&histogram, histogram.range);
  return histogram;
}

static double squared_error(const Histogram *histogram, Range range, double step,
                            double clipping_weight) {
  double total = 0, rounding = step * step / 12;
  FOR_EACH(bin, histogram->bins) {
    double beyond = bin.value > range.max   ? bin.value - range.max
                    : bin.value < range.min ? range.min - bin.value
                                            : 0;
    double square = bin.value * bin.value; // What rounding to 0 loses.
    total +=
        bin.count * (clipping_weight * beyond * beyond + (square < rounding ? square : rounding));
  }
  return total;
}

Range least_error_range(const Histogram *histogram, int bits) {
  // Errors of rounding cancel in later sums, but those of clipping all point one way. And other
  // inputs will reach further than the samples have.
  static const double CLIPPING_WEIGHT = 3, SHRINK = 0.97;
  double steps = ldexp(1, bits) - 1;
  Range best = histogram->range;
  double least = squared_error(histogram, best, (best.max - best.min) / steps, CLIPPING_WEIGHT);
  for (bool has_improved = true; has_improved;) {
    has_improved = false;
    Range narrower[] = {{best.min * SHRINK, best.max}, {best.min, best.max * SHRINK}};
    for (Range *range = narrower; range < narrower + COUNT_OF(narrower); range++) {
      double error =
          squared_error(histogram, *range, (range->max - range->min) / steps, CLIPPING_WEIGHT);
      if (!(error < least * 0.9999)) continue;
      best = *range;
      least = error;
      has_improved = true;
    }
  }
  return best;
}

double storage_error(const Histogram *histogram, Type element) {
  Quantization form = quantization_of(element);
  double step = form.scales[0], power = 0;
  Range range = {step * (double)(form.min - form.zero_points[0]),
                 step * (double)(form.max - form.zero_points[0])};
  FOR_EACH(bin, histogram->bins) power += bin.count * bin.value * bin.value;
  return power > 0 && isfinite(power) ? sqrt(squared_error(histogram, range, step, 1) / power) : 0;
}
