// A record of the kernels that a runner runs.
#pragma once

#include "runtime/program.h"

enum { MAX_TIMINGS = 1 << 19 }; // Later ones are dropped.

typedef struct {
  const void *instruction; // Tells apart the ops of one name.
  const char *name, *node;
  Shape shape;           // Of its first result.
  double start, seconds; // By `clock_seconds`.
  double operations;     // The multiplications and additions of a product, done directly; or 0.
  bool falls_back;       // The op has a tuned kernel, which did not take this case.
} Timing;

typedef struct {
  Arena *arena;
  Vec(Timing) timings;
} Profile;

// Until it is called again with NULL.
void runner_set_profile(Runner *runner, Profile *profile);

// The operations in a second of a product that fits L1, on all the threads.
double runner_peak_speed(const Runner *runner, Arena *scratch);

// For the runner: notes a call that began at `start` and has just ended.
struct Call;
void profile_call(Profile *profile, const struct Call *call, double start);
