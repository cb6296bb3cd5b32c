// Gathers what calibration keeps of a tensor.
#include "passes/quantize/distribution.h"

#include <math.h>

enum { LOW_ROW, HIGH_ROW, SUM_ROW, COUNT_ROW };

static double fourth_power(double x) { return x * x * (x * x); }

void distribution_add_columns(Arena *arena, Distribution *distribution, const Tensor *columns) {
  int64_t count = columns->shape.dims[1];
  const float *rows = columns->data;
  if (rows[COUNT_ROW * count] == 0) return;
  if (!distribution->count) {
    distribution->channel_count = count;
    distribution->channels = NEW_ARRAY(arena, Channel, count);
  } else if (distribution->channel_count != count) {
    distribution->channel_count = 1;
    distribution->channels[0] = (Channel){.range = distribution->range};
  }
  for (int64_t i = 0; i < count; i++) {
    Channel *channel = &distribution->channels[distribution->channel_count > 1 ? i : 0];
    Range range = {rows[LOW_ROW * count + i], rows[HIGH_ROW * count + i]};
    channel->sum += rows[SUM_ROW * count + i];
    if (!isfinite(channel->sum)) range.max = INFINITY;
    channel->range = joined_ranges(channel->range, range);
    channel->peaks.min += fourth_power(range.min);
    channel->peaks.max += fourth_power(range.max);
    distribution->range = joined_ranges(distribution->range, range);
  }
  distribution->count += count * (int64_t)rows[COUNT_ROW * count];
  distribution->samples++;
}

void distribution_add_drawn(Arena *arena, Distribution *distribution, const Tensor *drawn,
                            int sample_count) {
  int room = (int)drawn->shape.dims[0] * sample_count;
  if (!distribution->drawn.items)
    distribution->drawn = (Draws){NEW_ARRAY(arena, Drawn, room), 0, room};
  vec_extend(arena, &distribution->drawn, ((Draws){drawn->data, (int)drawn->shape.dims[0], 0}));
}

Range channel_reach(const Distribution *distribution, int64_t channel) {
  Range peaks = distribution->channels[channel].peaks;
  double samples = (double)distribution->samples;
  return (Range){-sqrt(sqrt(peaks.min / samples)), sqrt(sqrt(peaks.max / samples))};
}

Distribution *scaled_distribution(Arena *arena, const Distribution *distribution,
                                  const double *factors) {
  Distribution *scaled = arena_copy(arena, distribution, sizeof *distribution);
  scaled->range = (Range){0};
  scaled->channels = NEW_ARRAY(arena, Channel, distribution->channel_count);
  for (int64_t i = 0; i < distribution->channel_count; i++) {
    Channel old = distribution->channels[i];
    double factor = factors[i], of_peaks = fourth_power(factor);
    scaled->channels[i] = old;
    scaled->channels[i].range = (Range){old.range.min * factor, old.range.max * factor};
    scaled->channels[i].peaks = (Range){old.peaks.min * of_peaks, old.peaks.max * of_peaks};
    scaled->channels[i].sum *= factor;
    scaled->range = joined_ranges(scaled->range, scaled->channels[i].range);
  }
  scaled->drawn = (Draws){0};
  vec_extend(arena, &scaled->drawn, distribution->drawn);
  for (int i = 0; i < scaled->drawn.count; i++)
    scaled->drawn.items[i].value *= (float)factors[(int)scaled->drawn.items[i].channel];
  return scaled;
}
