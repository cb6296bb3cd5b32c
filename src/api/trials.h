// Calls of one model, recorded so that they can be repeated on another that should agree with it.
#pragma once

#include "api/arrays.h"
#include "api/model.h"

// What a model that is the judge of others goes through: none of the rewrites under test.
#define REFERENCE_PIPELINE "trestle-raise, trestle-virtual-devices, trestle-freeze, exec-pipeline"

typedef struct {
  const char *signature;
  Arrays inputs;
  NamedTensors outputs;
} Trial;

typedef struct {
  Vec(Trial) calls;
  double tolerance;    // For floats, by the narrowest type that the model computes in.
  bool draws_randomly; // The model has random ops, so another may well disagree.
  bool has_state;      // A call may depend on those before it.
} Trials;

// Calls each signature on those of `given` that it takes, or else on seeded random ones. The module
// is used up. The trials are copied into `arena`. Fails if it finds no inputs that the model takes,
// or if some are given and it takes none of them.
bool record_trials(Arena *arena, Op *module, const char *path, const trestle_options *options,
                   Arrays given, Trials *trials, Error *error);

// A map to the trial's output tensors.
StrMap outputs_by_name(Arena *arena, const Trial *trial);
// The same call with its inputs and outputs named SIGNATURE/NAME.
Trial trial_with_prefix(Arena *arena, Trial trial);

typedef struct {
  const char *signature, *output;
  double difference; // See compare.h.
  const char *fault; // How it strays too far, or NULL if it does not.
} Outcome;
typedef Vec(Outcome) Outcomes;

// Gives an outcome for each output. The module is used up. Fails if it cannot make the calls.
bool replay_trials(Arena *arena, Op *module, const char *path, const trestle_options *options,
                   const Trials *trials, Outcomes *outcomes, Error *error);
// NULL if all agree.
const Outcome *first_fault(Outcomes outcomes);

// Makes the trials' calls on a module, which is used up, and copies the outputs into `arena`.
bool repeat_calls(Arena *arena, Op *module, const char *path, const trestle_options *options,
                  const Trials *trials, Trials *repeated, Error *error);
// How `got` strays too far from `expected`, or NULL if it does not.
const char *describe_fault(Arena *arena, const Tensor *got, const Tensor *expected,
                           double tolerance, double *difference);
