// A model that is ready to be called.
#pragma once

#include <pthread.h>

#include "api/options.h"
#include "base/limits.h"
#include "runtime/program.h"

typedef struct {
  trestle_signature view; // First, so that the API's pointer leads back here.
  Op *func;
  const Function *_Atomic function; // NULL until the signature is first called.
} ModelSignature;

struct trestle_model {
  Arena *arena;
  const char *path;
  Program *program;
  Budget *budget;            // That it was loaded under, which its runners share. May be NULL.
  double timeout;            // For each call.
  pthread_mutex_t preparing; // Held by the thread that uses the context.
  bool is_half_prepared;     // Memory ran out while a signature was prepared, so no other can be.
  ModelSignature *signatures;
  Strs names; // Of the signatures.
};

// Runs `pipeline` on the module, and makes a model of it, which lives as long as the context.
trestle_status model_from_module(Op *module, const char *path, const char *pipeline,
                                 const trestle_options *options, trestle_model **result);
