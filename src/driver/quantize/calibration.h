// Runs the float model on the samples, and records what its tensors hold.
//
// The functions that return false have left a message (driver/job.h).
#pragma once

#include "driver/options.h"
#include "driver/quantize/float_model.h"
#include "driver/quantize/samples.h"
#include "passes/quantize/distribution.h"

typedef struct {
  Arena *arena;
  const char *path;
  const trestle_options *options;
  Str content; // The float file.
  Samples samples;
  Samples fallback; // They take the place of made-up samples that the model refuses.
  Samples fitted; // If there are any, the moments come from these alone, which follow the samples.
  NamedTensors *expected;      // The numeric outputs for each sample.
  Distribution *distributions; // For each activation. NULL unless activations are quantized.
  // For each layer, where its input is added up, or NULL. The array may be NULL too.
  struct Moments **moments;
} Calibration;

// Fills in what is expected and, if the user gave the samples, the distributions and moments.
bool calibrate(Calibration *calibration);

Ints all_samples(Arena *arena, const Calibration *calibration);
typedef void (*Observer)(void *state, int sample, const char *output, const Tensor *tensor);
// Runs the module, which is used up, on the samples at those positions. `step` names the work for a
// display of progress, and may be NULL.
bool run_samples(const Calibration *calibration, Op *module, Ints samples, const char *step,
                 Observer observe, void *state);

static inline void show_progress(const trestle_options *options, const char *step, int64_t done,
                                 int64_t total) {
  if (options->show_progress) options->show_progress(step, done, total);
}

static inline bool is_mode(const trestle_options *options, const char *mode) {
  return !strcmp(options->quantize, mode);
}
static inline bool has_integer_activations(const trestle_options *options) {
  return is_mode(options, "int8") || is_mode(options, "int16x8");
}
static inline bool minimizes_error(const trestle_options *options) {
  return !options->ranges || strcmp(options->ranges, "min-max") != 0;
}
// NULL for floats.
// Of "TYPE" or "INPUTS,OUTPUTS". NULL if it is not a type that they can have.
static inline const char *port_type(const trestle_options *options, bool of_outputs) {
  static const char *const types[] = {"float32", "int8", "uint8", "int16"};
  const char *text = options->io_type ? options->io_type : types[0], *comma = strchr(text, ',');
  Str type = !comma ? str(text) : of_outputs ? str(comma + 1) : (Str){text, (size_t)(comma - text)};
  for (int i = 0; i < COUNT_OF(types); i++)
    if (str_is(type, types[i])) return types[i];
  return NULL;
}

static inline bool has_integer_ports(const trestle_options *options, bool of_outputs) {
  return strcmp(port_type(options, of_outputs), "float32") != 0;
}

// The option's text, or NULL if inputs and outputs are floats.
static inline const char *integer_io_type(const trestle_options *options) {
  return has_integer_ports(options, false) || has_integer_ports(options, true) ? options->io_type
                                                                               : NULL;
}
