// How far the outputs of a variant are from those of the float model, channel by channel.
#include <math.h>

#include "api/quantize/study.h"

// A channel has collapsed if it is off by this much, and has a value or two left of many.
static const double COLLAPSED_ERROR = 0.3;
enum { FEW_VALUES = 2, MANY_VALUES = 8 };

// The first few different values of a channel.
typedef struct {
  int count;
  double values[MANY_VALUES];
} Variety;

typedef struct {
  double noise, power; // Sums of squares.
  Variety got, expected;
} ChannelTally;

typedef struct {
  const char *signature, *output;
  int64_t channels;
  ChannelTally *each;
} Tally;

typedef struct {
  const Study *study;
  Arena *arena;
  Vec(Tally *) tallies;
  StrMap by_signature; // An array with a tally for each expected output.
  int next_output;     // They come in the order in which they are expected.
} Judge;

static int64_t channels_of(const Tensor *tensor) {
  return tensor->shape.rank > 1 ? max_int(tensor->shape.dims[tensor->shape.rank - 1], 1) : 1;
}

static Tally *tally_for(Judge *judge, const char *signature, NamedTensors outputs, int index) {
  Tally *all = strmap_get(&judge->by_signature, str(signature));
  if (!all) {
    all = NEW_ARRAY(judge->arena, Tally, outputs.count);
    strmap_put(&judge->by_signature, str(signature), all);
  }
  if (!all[index].output) {
    int64_t channels = channels_of(&outputs.items[index].tensor);
    all[index] = (Tally){signature, outputs.items[index].name, channels,
                         NEW_ARRAY(judge->arena, ChannelTally, channels)};
    vec_push(judge->arena, &judge->tallies, &all[index]);
  }
  return &all[index];
}

static void add_to_variety(Variety *variety, double value) {
  if (variety->count == MANY_VALUES) return;
  for (int i = 0; i < variety->count; i++)
    if (variety->values[i] == value) return;
  variety->values[variety->count++] = value;
}

// Where there is no value to compare with, all of the expected one counts as lost.
static void add_to_tally(Tally *tally, const Tensor *got, const Tensor *expected) {
  bool is_comparable = shape_equal(&got->shape, &expected->shape);
  int64_t count = tensor_count(expected);
  for (int64_t i = 0; i < count; i++) {
    double truth = load_float(expected->dtype, expected->data, i),
           value = is_comparable ? load_float(got->dtype, got->data, i) : 0;
    if (!isfinite(truth)) continue;
    double difference = isfinite(value) ? value - truth : truth;
    ChannelTally *channel = &tally->each[i % tally->channels];
    channel->noise += difference * difference;
    channel->power += truth * truth;
    add_to_variety(&channel->got, is_comparable ? value : truth);
    add_to_variety(&channel->expected, truth);
  }
}

static void observe(void *state, int sample, const char *output, const Tensor *tensor) {
  Judge *judge = state;
  NamedTensors outputs = judge->study->expected[sample];
  for (int i = 0; i < outputs.count; i++) {
    int index = (judge->next_output + i) % outputs.count;
    if (strcmp(outputs.items[index].name, output) != 0) continue;
    judge->next_output = index + 1;
    const char *signature = judge->study->samples.items[sample].signature;
    add_to_tally(tally_for(judge, signature, outputs, index), tensor, &outputs.items[index].tensor);
    return;
  }
}

static double relative(double noise, double power) {
  return power > 0 ? sqrt(noise / power) : noise > 0;
}

static Fidelity summarize(const Tally *tally) {
  Fidelity fidelity = {tally->signature, tally->output, .channels = tally->channels};
  double noise = 0, power = 0;
  for (int64_t i = 0; i < tally->channels; i++) {
    const ChannelTally *channel = &tally->each[i];
    noise += channel->noise;
    power += channel->power;
    // A channel that is always 0 has no size of its own to be measured by.
    double error = channel->power > 0 ? relative(channel->noise, channel->power) : 0;
    fidelity.collapsed_channels += error >= COLLAPSED_ERROR && channel->got.count <= FEW_VALUES &&
                                   channel->expected.count == MANY_VALUES;
    if (error <= fidelity.worst_error) continue;
    fidelity.worst_error = error;
    fidelity.worst_channel = i;
  }
  fidelity.error = relative(noise, power);
  fidelity.worst_error = fmax(fidelity.worst_error, fidelity.error);
  return fidelity;
}

bool measure_fidelity(const Study *study, Arena *arena, Str content, int stride,
                      Fidelities *fidelities) {
  Arena *own = arena_create(arena);
  Judge judge = {study, own, .by_signature = {{.arena = own}}};
  Op *module = load_variant(study, own, content);
  if (module) merge_twin_signatures(own, module);
  bool has_run = module && run_samples(study, module, stride, NULL, observe, &judge);
  *fidelities = (Fidelities){0};
  FOR_EACH(tally, judge.tallies) vec_push(arena, fidelities, summarize(tally));
  arena_destroy(own);
  return has_run;
}
