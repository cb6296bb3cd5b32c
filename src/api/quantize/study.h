// A float .tflite model, what it does on the samples, and quantized variants of it.
//
// Each variant is read anew from the model's bytes, so layers and tensors go by their positions.
// The functions that return false have left a message (status.h).
#pragma once

#include "api/options.h"
#include "api/quantize/samples.h"
#include "passes/quantize/distribution.h"

typedef struct {
  Arena *arena;
  const char *path;
  const trestle_options *options;
  Str content;
  Samples samples;
  NamedTensors *expected;      // The outputs for each sample.
  Distribution *distributions; // For each of the `activations`. NULL unless they are quantized.
} Study;

static inline bool has_integer_activations(const trestle_options *options) {
  return str_starts_with(str(options->quantize), "int");
}
static inline bool has_wide_activations(const trestle_options *options) {
  return !strcmp(options->quantize, "int16x8");
}
static inline bool minimizes_error(const trestle_options *options) {
  return !options->ranges || strcmp(options->ranges, "min-max") != 0;
}
// NULL for floats.
static inline const char *integer_io_type(const trestle_options *options) {
  return options->io_type && strcmp(options->io_type, "float32") != 0 ? options->io_type : NULL;
}

// Signatures that compute the same (twins.c).

void merge_twin_signatures(Arena *arena, Op *module);
// One for each function.
Signatures distinct_signatures(Arena *arena, const Op *module);

// Running (study.c).

static inline void show_progress(const Study *study, const char *step, int done, int total) {
  if (study->options->show_progress) study->options->show_progress(step, done, total);
}
// The float model, ready to be changed and written again.
Op *load_original(const Study *study, Arena *arena);
Op *load_variant(const Study *study, Arena *arena, Str content);
// The ops that compute on real values or take real constants, at any depth.
Ops layers_of(Arena *arena, const Op *module);
const char *layer_name(const Op *layer);
// The real values that the entry functions take, and that the ops directly in them compute.
Values activations_of(Arena *arena, const Op *module);

typedef void (*Observer)(void *state, int sample, const char *output, const Tensor *tensor);
// Runs the module, which is used up, on every `stride`th sample. `step` may be NULL.
bool run_samples(const Study *study, Op *module, int stride, const char *step, Observer observe,
                 void *state);
// Fills in what is expected and, from calibration samples, the distributions.
bool calibrate(Study *study);

// Ranges (ranges.c).

// The histogram loses what the value's users cannot tell apart.
Range choose_range(const Study *study, const Value *value, const Distribution *distribution,
                   Histogram *histogram);
// Flags the layers that mask attention scores by adding vast numbers, which no scale could hold.
void keep_masks_float(const Study *study, Arena *arena, Op *module, bool *stays_float);

// Quantizing (variant.c).

typedef struct {
  Str content;
  Str with_float_ports; // The same, unless the options ask for integers there.
  int64_t op_count;
  bool *is_float;       // For each layer: by its flag, or for want of a kernel or of ranges.
  double *layer_errors; // The largest relative error that a layer's own types cause in a tensor.
} Variant;

// `stays_float` has a flag for each layer.
bool make_variant(const Study *study, Arena *arena, const bool *stays_float, Variant *variant);

// Judging (fidelity.c). Errors are relative L2, over all samples.

typedef struct {
  const char *signature, *output;
  double error, worst_error;
  int64_t channels, worst_channel, collapsed_channels; // Along the last axis.
} Fidelity;
typedef Vec(Fidelity) Fidelities;

// The variant must take and give floats.
bool measure_fidelity(const Study *study, Arena *arena, Str content, int stride,
                      Fidelities *fidelities);
// Flags few more layers, such that no channel is off by more than the limit (search.c).
bool keep_float_for_limit(const Study *study, double limit, Ops layers, bool *stays_float);
