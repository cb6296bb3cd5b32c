// Decides whether an op overlaps its work or does it in turn. Either way gives the same results.
//
// It times a few runs that overlap and then a few that don't, and keeps to the way whose fastest
// run was faster. After many more runs it starts again, since the machine's load changes.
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
