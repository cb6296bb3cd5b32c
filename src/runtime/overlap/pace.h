// Decides whether an op overlaps its work or does it in turn, by timing both now and then. Either
// way gives the same results.
#pragma once

#include "runtime/runner.h"

typedef struct {
  struct Pace *pace; // NULL if there is no choice.
  bool overlaps;
  double start;
} Lap;

Lap lap_start(Call *call);
// The op has done `units` of work, such as iterations.
void lap_end(Lap lap, int64_t units);
