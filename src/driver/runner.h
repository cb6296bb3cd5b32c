// Calls of a model on arrays that go by the names of its signatures. A runner makes one at a time.
#pragma once

#include <stdatomic.h>

#include "driver/arrays.h"
#include "runtime/profile.h"

struct trestle_runner {
  trestle_model *model;
  Arena *arena;
  Arena *call_arena, *spare_arena; // The converted inputs of this call, and of the one before.
  Runner *runner;
  State *state;
  double timeout;
  atomic_bool is_cancelled;
  unsigned busy_in; // The `fork_generation` while it is in a call, and else 0.
  // With room for any of the model's signatures.
  Tensor *inputs, *outputs;
  trestle_tensor *output_arrays;
  int output_count;        // Of the latest call, or 0 if that has failed.
  struct Returns *returns; // outputs.h.
};

// These three are as in <trestle/trestle.h>.
trestle_status model_runner_create(trestle_model *model, trestle_runner **result);
void model_runner_free(trestle_runner *runner);
trestle_status model_runner_call(trestle_runner *runner, const trestle_signature *signature,
                                 const trestle_tensor *inputs, int input_count,
                                 const trestle_buffer *buffers, const trestle_tensor **outputs);

// A runner that is freed with the arena.
trestle_status runner_in_arena(Arena *arena, trestle_model *model, trestle_runner **runner);
// Calls the signature of that name, or the only one: a format that holds a single entry point may
// not keep its name.
trestle_status run_named(trestle_runner *runner, const char *name, Arrays inputs,
                         const trestle_signature **signature, const trestle_tensor **outputs);
