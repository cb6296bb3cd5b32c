// Calls of one model, recorded so that they can be repeated on another that should agree with it.
#pragma once

#include "driver/arrays.h"
#include "driver/model.h"
#include "driver/verify/compare.h"

// What the reference model goes through: none of the rewrites under test, and no fusion.
#define REFERENCE_PIPELINE                                                                         \
  "tfl-lift-tflite-flex-ops, trestle-virtual-devices, trestle-open-modules, trestle-freeze,"       \
  "stablehlo-refine-shapes, exec-pipeline{unfused}"

typedef struct {
  const char *signature;
  Arrays inputs;
  NamedTensors outputs;
  Sensitivity *sensitivities; // One for each output.
} RecordedCall;
typedef Vec(RecordedCall) RecordedCalls;

// The model that the calls were recorded on. If a result strays, it is run again with its roundings
// perturbed, to see whether they explain the difference.
typedef struct {
  Arena *arena;
  const char *path;
  const trestle_options *options;
  Str snapshot; // Stands for the file, if it is set.
  RecordedCalls calls;
  int perturbed_runs; // So far.
} Reference;

typedef struct {
  RecordedCalls calls;
  Reference *reference;
  double tolerance;    // For floats, by the narrowest type that the model computes in.
  bool draws_randomly; // The model has random ops, so another may well disagree.
  bool is_quantized;   // Fused integer kernels round otherwise than its ops do one by one.
  bool has_state;      // A call may depend on those before it.
} Recording;

// Calls each signature on those of `given` that it takes, or else on seeded random ones. The module
// is used up. The recording are copied into `arena`. Fails if it finds no inputs that the model
// takes, or if some are given and it takes none of them. `path` and `options` must load the module
// again.
bool record_calls(Arena *arena, Op *module, const char *path, const trestle_options *options,
                  Arrays given, Recording *recording, Error *error);

// A map to the call's output tensors.
StrMap outputs_by_name(Arena *arena, const RecordedCall *call);
// The same call with its inputs and outputs named SIGNATURE/NAME.
RecordedCall call_with_prefix(Arena *arena, RecordedCall call);

typedef struct {
  const char *signature, *output;
  double difference; // See compare.h.
  const char *fault; // How it strays too far, or NULL if it does not.
  // The only fault is that a model of `tfl` ops does not keep the reference's NaNs or infinities.
  bool loses_nonfinite;
} Outcome;
typedef Vec(Outcome) Outcomes;

typedef enum { UNFUSED, AS_USERS_RUN_IT } Execution;

// Gives an outcome for each output. The module is used up. Fails if it cannot make the calls. The
// recording of a quantized model are always replayed unfused.
bool replay_calls(Arena *arena, Op *module, const char *path, const trestle_options *options,
                  Execution execution, const Recording *recording, Outcomes *outcomes,
                  Error *error);
// NULL if all agree.
const Outcome *first_fault(Outcomes outcomes);
// The same, but it passes over the outcomes that only lose NaNs or infinities.
const Outcome *first_wrong_result(Outcomes outcomes);

// Makes the recording's calls without fusion on a module, which is used up, and copies the outputs
// into `arena`.
bool repeat_calls(Arena *arena, Op *module, const char *path, const trestle_options *options,
                  const Recording *recording, Recording *repeated, Error *error);
