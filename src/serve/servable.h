// One version of a model, loaded and ready to be called.
#pragma once

#include "serve/exchange.h"

typedef struct ServedSignature {
  const trestle_signature *view;
  Tf__SignatureEntry *definition; // The SavedModel's own, or one that is made from the view.
  const char *fault;              // Why it cannot run, or NULL.
  bool can_be_batched;
} ServedSignature;

typedef struct Servable {
  Arena *arena;
  const char *model_name;
  int64_t version;
  atomic_int users; // Exchanges.
  trestle_model *model;
  Vec(ServedSignature) signatures;
  Ts__Signatures definitions;
  trestle_runner **runners; // One for each worker, from its first call.
} Servable;

// Loads the model, packs its weights, and runs its warm-up requests. It fails if its default
// signature cannot run, or one that runs in `predecessor`, which may be NULL.
Servable *servable_load(const char *model_name, int64_t version, const char *path,
                        const Servable *predecessor, Error *error);
void servable_free(Servable *servable);
// Accepts NULL.
static inline void servable_release(Servable *servable) {
  if (servable) servable->users--;
}

// "" is the default one. NULL if there is none.
const ServedSignature *servable_signature(const Servable *servable, Str name);
// A message of the library, less the path that it starts with. `servable` may be NULL.
const char *without_model_path(const Servable *servable, const char *message);
