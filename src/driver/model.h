// A model that is ready to be called.
#pragma once

#include <pthread.h>

#include "base/limits.h"
#include "base/map.h"
#include "driver/options.h"
#include "ir/handles.h"
#include "runtime/program.h"

typedef struct {
  trestle_signature view; // First, so that the API's pointer leads back here.
  Function *function;
  atomic_bool is_prepared; // On its first call.
  // With the option for that. The second names an op that may mix them, or is NULL.
  bool has_independent_rows;
  const char *mixer;
} ModelSignature;

typedef struct {
  trestle_variable view;
  struct Resource *resource; // In the initial state. NULL if it is frozen.
} ModelVariable;
typedef Vec(ModelVariable) ModelVariables;

struct trestle_model {
  Arena *arena;
  const char *path;
  Program *program;
  Budget *budget;            // That it was loaded under, which its runners share. May be NULL.
  double timeout;            // For each call, unless its runner has another.
  pthread_mutex_t preparing; // Held by the thread that prepares a signature.
  bool is_half_prepared;     // Memory ran out while a signature was prepared, so no other can be.
  ModelSignature *signatures;
  Strs names; // Of the signatures.

  ModelVariables variables;
  StrMap variables_by_name, resources;
  atomic_bool has_initial_values; // All have been prepared, and not just those that calls need.
  SavedModelOrigin *origin;       // NULL unless it is a SavedModel.
};

// Runs `pipeline` on the module, and makes a model of it, which borrows the constants of
// the context, and lives as long as that. It is for checking and measuring, so it prints nothing.
trestle_status model_from_module(Op *module, const char *path, const char *pipeline,
                                 const trestle_options *options, trestle_model **result);
// Runs `pipeline` on the module, and makes a model of it in `arena`. Whatever the outcome, the
// module's arena is destroyed. `*model` is set once all but its start has succeeded.
trestle_status model_build(Arena *arena, Op *module, const char *path, const char *pipeline,
                           const trestle_options *options, trestle_model **model);
// Loads the file at `path`, or `content` if it has data, into `arena`. The IR is freed.
trestle_status model_load(Arena *arena, const char *path, Str content,
                          const trestle_options *options, trestle_model **model);
// NULL for a name asks for the default signature.
trestle_status model_find_signature(const trestle_model *model, const char *name,
                                    const trestle_signature **signature);

// Calls `prepare` while no other thread prepares any of the model. Unwinds if memory runs out.
void model_while_preparing(trestle_model *model, void (*prepare)(void *), void *argument);
// Does for a signature what its first call would: it packs the weights, and names the ops that
// cannot run.
bool model_prepare(trestle_model *model, ModelSignature *signature, Error *error);
// A tensor of that type, with no data.
trestle_tensor describe_array(Arena *arena, const char *name, Type type);
