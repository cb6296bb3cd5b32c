// Decides whether an op overlaps its work or does it in turn, by timing both now and then. Either
// way gives the same results.
#pragma once

#include "runtime/runner.h"

typedef struct {
  struct Autotuner *tuner; // NULL if there is no choice.
  bool overlaps;
  double start;
} TunedRun;

TunedRun autotuner_begin(Call *call);
// The op has done `units` of work, such as iterations.
void autotuner_end(TunedRun run, int64_t units);
