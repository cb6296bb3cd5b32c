// Runs functions on the threads of the pool, each thread with a runner of its own: a worker.
//
// Storage is counted without atomic operations, so no two runners that are at work may hold the
// same. A worker only borrows its arguments, and its results change hands once all have stopped.
#pragma once

#include "runtime/runner.h"

typedef struct {
  const Function *function;
  const Slot *arguments;
  Slot *results;
} Job;

typedef struct {
  int count;
  Job (*job)(void *context, int index);
  // May be NULL. What the owner's own runner does meanwhile, on any thread.
  void (*own_work)(void *context);
  void *context;
} Jobs;

// The first failure cancels all the rest, and becomes the owner's.
void run_jobs(Runner *owner, Jobs jobs);
