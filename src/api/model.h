// A model that is ready to be called.
#pragma once

#include <pthread.h>

#include "api/options.h"
#include "base/limits.h"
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
// the context, and lives as long as that.
trestle_status model_from_module(Op *module, const char *path, const char *pipeline,
                                 const trestle_options *options, trestle_model **result);
