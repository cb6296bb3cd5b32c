// The models that are served, and the state of each of their versions. One thread changes it
// (versions.c), and any may read it with its lock.
#pragma once

#include <pthread.h>

#include "serve/metrics.h"
#include "serve/servable.h"

// With the numbers of TensorFlow Serving.
typedef enum { LOADING = 20, AVAILABLE = 30, UNLOADING = 40, ENDED = 50 } VersionState;

typedef struct Version {
  int64_t number;
  VersionState state;
  Servable *servable; // While it is available or unloading.
  // Of a version whose load has failed.
  int failures;
  Error error;
  uint64_t fingerprint; // Of its files then.
  double failed_at;
  struct Version *next; // The next lower one.
} Version;

typedef struct {
  const char *name;
  int64_t version;
} Label;
typedef Vec(Label) Labels;

// It stays for good, so that its metrics do.
typedef struct ServedModel {
  const char *name;
  const Ts__ModelConfig *config; // NULL once it is no longer to be served.
  Version *versions;
  Labels labels;
  Arena *label_arena;
  ModelMetrics metrics;
  struct ServedModel *next;
} ServedModel;

typedef struct {
  pthread_mutex_t lock;
  ServedModel *models;
  atomic_bool is_stopping;
} Catalog;

extern Catalog catalog;

// With the lock, or on the thread that changes the catalog. NULL if there is none.
ServedModel *model_named(Str name);
Version *version_numbered(const ServedModel *model, int64_t number);
// The highest.
Version *available_version(const ServedModel *model);

// Sets the exchange's servable to the one that it has chosen, unless it has one.
bool find_servable(Exchange *exchange);
// Within a step of the exchange.
const Ts__StatusResponse *model_status(Exchange *exchange);
// Whether the model, or with "" each, has a version to serve, and the server is not stopping.
bool is_ready(Str name);
