// A model that is ready to be called.
#pragma once

#include <pthread.h>

#include "base/limits.h"
#include "driver/options.h"
#include "ir/handles.h"
#include "runtime/program.h"

typedef struct {
  trestle_signature view; // First, so that the API's pointer leads back here.
  Function *function;
  atomic_bool is_prepared; // On its first call.
} ModelSignature;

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
};

// Runs `pipeline` on the module, and makes a model of it, which borrows the constants of
// the context, and lives as long as that. It is for checking and measuring, so it prints nothing.
trestle_status model_from_module(Op *module, const char *path, const char *pipeline,
                                 const trestle_options *options, trestle_model **result);
// Loads the file at `path`, or `content` if it has data, into `arena`. The IR is freed.
trestle_status model_load(Arena *arena, const char *path, Str content,
                          const trestle_options *options, trestle_model **model);
// NULL for a name asks for the default signature.
trestle_status model_find_signature(const trestle_model *model, const char *name,
                                    const trestle_signature **signature);
