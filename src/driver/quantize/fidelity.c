#include "driver/quantize/fidelity.h"

#include <math.h>

enum { FEW_VALUES = 2, MANY_VALUES = 8 };
// A channel is idle if at most this share of its values are other than 0.
static const double ACTIVE_SHARE = 0.125;
// Probabilities never reach 0. Below this share of the largest one they count as such.
static const double UNLIKELY = 0.01;

static int64_t channels_of(const Tensor *tensor) {
  return tensor->shape.rank > 1 ? max_int(tensor->shape.dims[tensor->shape.rank - 1], 1) : 1;
}

static double element(const Tensor *tensor, int64_t index) {
  return tensor->dtype == DT_F32 ? ((const float *)tensor->data)[index]
                                 : load_float(tensor->dtype, tensor->data, index);
}

typedef Vec(const Tensor *) TensorList;

static double largest_negligible_value(TensorList tensors) {
  double largest = 0;
  FOR_EACH(tensor, tensors)
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
      double value = element(tensor, i);
      if (value < 0 || value > 1) return 0;
      if (value > largest) largest = value;
    }
  return UNLIKELY * largest;
}

static void describe_channels(Arena *arena, Output *output, TensorList tensors) {
  output->channels = channels_of(tensors.items[0]);
  FOR_EACH(tensor, tensors)
    if (channels_of(tensor) != output->channels) output->channels = 1;
  int64_t channels = output->channels, rows = 0, *active = NEW_ARRAY(arena, int64_t, channels);
  double negligible = largest_negligible_value(tensors);
  FOR_EACH(tensor, tensors)
    for (int64_t start = 0, count = tensor_count(tensor); start < count; start += channels, rows++)
      for (int64_t i = 0; i < channels; i++)
        active[i] += fabs(element(tensor, start + i)) > negligible;
  output->is_idle = NEW_ARRAY(arena, bool, channels);
  for (int64_t i = 0; i < channels; i++)
    output->is_idle[i] = (double)active[i] <= ACTIVE_SHARE * (double)rows;
}

Baseline make_baseline(const Calibration *calibration) {
  Arena *arena = calibration->arena;
  Samples samples = calibration->samples;
  Baseline baseline = {calibration, .first_outputs = NEW_ARRAY(arena, int, samples.count)};
  Vec(TensorList) values = {0};
  StrMap firsts = {{.arena = arena}};
  for (int i = 0; i < samples.count; i++) {
    const char *signature = samples.items[i].signature;
    NamedTensors expected = calibration->expected[i];
    const int *known = strmap_get(&firsts, str(signature));
    int first = baseline.first_outputs[i] = known ? *known : baseline.outputs.count;
    strmap_put(&firsts, str(signature), &baseline.first_outputs[i]);
    for (int at = 0; at < expected.count; at++) {
      if (!known) {
        vec_push(arena, &baseline.outputs, (Output){signature, expected.items[at].name, 0, NULL});
        vec_push(arena, &values, (TensorList){0});
      }
      vec_push(arena, &values.items[first + at], &expected.items[at].tensor);
    }
  }
  for (int i = 0; i < values.count; i++)
    describe_channels(arena, &baseline.outputs.items[i], values.items[i]);
  return baseline;
}

// The first few different values of a channel.
typedef struct {
  int count;
  float values[MANY_VALUES];
} Variety;

typedef struct {
  double noise, power; // Sums of squares.
  double squared_noise;
  Variety got, expected;
} ChannelSums;

typedef struct {
  ChannelSums *channels;
  double worst_noise; // Of one sample.
  int worst_sample;
} OutputSums;

typedef struct {
  const Baseline *baseline;
  OutputSums *outputs;
  int next_output; // They come in the order in which they are expected.
} Comparison;

static void add_to_variety(Variety *variety, float value) {
  if (variety->count == MANY_VALUES) return;
  for (int i = 0; i < variety->count; i++)
    if (variety->values[i] == value) return;
  variety->values[variety->count++] = value;
}

static double squared_difference(double value, double truth) {
  if (isfinite(value) && isfinite(truth)) return (value - truth) * (value - truth);
  return value == truth || (isnan(value) && isnan(truth)) ? 0 : INFINITY;
}

// Returns the noise. Where the shapes differ, all of the expected tensor counts as lost.
static double add_to_sums(ChannelSums *sums, int64_t channels, const Tensor *got,
                          const Tensor *expected) {
  bool is_comparable = shape_equal(&got->shape, &expected->shape);
  double total = 0;
  for (int64_t start = 0, count = tensor_count(expected); start < count; start += channels)
    for (int64_t i = 0; i < channels; i++) {
      double truth = element(expected, start + i),
             value = is_comparable ? element(got, start + i) : 0;
      double noise = squared_difference(value, truth);
      total += noise;
      sums[i].noise += noise;
      sums[i].squared_noise += noise * noise;
      if (!isfinite(truth)) continue;
      sums[i].power += truth * truth;
      add_to_variety(&sums[i].got, (float)(is_comparable ? value : truth));
      add_to_variety(&sums[i].expected, (float)truth);
    }
  return total;
}

static void observe(void *state, int sample, const char *name, const Tensor *tensor) {
  Comparison *comparison = state;
  const Baseline *baseline = comparison->baseline;
  NamedTensors expected = baseline->calibration->expected[sample];
  for (int i = 0; i < expected.count; i++) {
    int at = (comparison->next_output + i) % expected.count;
    if (strcmp(expected.items[at].name, name) != 0) continue;
    comparison->next_output = at + 1;
    int output = baseline->first_outputs[sample] + at;
    OutputSums *sums = &comparison->outputs[output];
    double noise = add_to_sums(sums->channels, baseline->outputs.items[output].channels, tensor,
                               &expected.items[at].tensor);
    if (noise > sums->worst_noise) sums->worst_noise = noise, sums->worst_sample = sample;
    return;
  }
}

static double relative(double noise, double power) {
  return power > 0 || isinf(noise) ? sqrt(noise / power) : noise > 0;
}

// A mask has only two values to begin with, and has collapsed if one is left.
static bool has_lost_variety(const ChannelSums *sums) {
  return (sums->got.count <= FEW_VALUES && sums->expected.count == MANY_VALUES) ||
         (sums->got.count == 1 && sums->got.values[0] == 0 && sums->expected.count > 1);
}

static Fidelity summarize(const Output *output, const ChannelSums *sums) {
  Fidelity fidelity = {0};
  double noise = 0, squared_noise = 0, power = 0;
  for (int64_t i = 0; i < output->channels; i++) {
    squared_noise += sums[i].squared_noise;
    noise += sums[i].noise;
    power += sums[i].power;
    if (output->is_idle[i] || sums[i].power == 0) continue;
    double error = relative(sums[i].noise, sums[i].power);
    if (error >= COLLAPSED_ERROR && has_lost_variety(&sums[i])) {
      fidelity.collapsed_channels++;
      fidelity.collapsed_error = fmax(fidelity.collapsed_error, error);
    }
    if (error <= fidelity.worst_error) continue;
    fidelity.worst_error = error;
    fidelity.worst_channel = i;
  }
  fidelity.error = relative(noise, power);
  fidelity.effective_count = noise * noise / squared_noise;
  fidelity.worst_error = fmax(fidelity.worst_error, fidelity.error);
  return fidelity;
}

bool measure_fidelity(const Baseline *baseline, Arena *arena, Str content, Ints samples,
                      Measurement *measurement) {
  const Calibration *calibration = baseline->calibration;
  int count = baseline->outputs.count;
  *measurement = (Measurement){NEW_ARRAY(arena, Fidelity, count), 0};
  Arena *own = arena_create(arena);
  Comparison comparison = {baseline, NEW_ARRAY(own, OutputSums, count), 0};
  for (int i = 0; i < count; i++)
    comparison.outputs[i].channels =
        NEW_ARRAY(own, ChannelSums, baseline->outputs.items[i].channels);
  Op *module = load_file(own, calibration->path, content);
  if (module) merge_duplicate_signatures(own, module);
  bool has_run = module && run_samples(calibration, module, samples, NULL, observe, &comparison);
  for (int i = 0, worst = 0; i < count; i++) {
    measurement->outputs[i] =
        summarize(&baseline->outputs.items[i], comparison.outputs[i].channels);
    if (measurement->outputs[i].error > measurement->outputs[worst].error) worst = i;
    measurement->worst_sample = comparison.outputs[worst].worst_sample;
  }
  arena_destroy(own);
  return has_run;
}
