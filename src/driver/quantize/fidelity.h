// How far the outputs of a variant are from those of the float model, channel by channel.
//
// An error is a relative L2 distance. It is infinite if a value is finite on one side only.
#pragma once

#include "driver/quantize/calibration.h"

// A channel has collapsed if it is off by this much, and has a value or two left of many.
#define COLLAPSED_ERROR 0.3

typedef struct {
  const char *signature, *name;
  int64_t channels; // Along the last axis; 1 if its size varies.
  bool *is_idle; // For each channel: whether it is nearly always 0, and so is not measured alone.
} Output;

// The outputs of the float model.
typedef struct {
  const Calibration *calibration;
  Vec(Output) outputs;
  int *first_outputs; // For each sample: where those of its signature start.
} Baseline;

Baseline make_baseline(const Calibration *calibration);

typedef struct {
  double error;
  // How many values the error in effect comes from: 1 if one outweighs all others.
  double effective_count;
  double worst_error; // Of a channel, or `error` if that is larger.
  int64_t worst_channel;
  int64_t collapsed_channels;
  double collapsed_error; // The largest of theirs.
} Fidelity;

typedef struct {
  Fidelity *outputs;
  int worst_sample; // The one that adds most to the error of the worst output.
} Measurement;

// Runs a file that takes and gives floats. False, with a message, if it does not run.
bool measure_fidelity(const Baseline *baseline, Arena *arena, Str content, Ints samples,
                      Measurement *measurement);
