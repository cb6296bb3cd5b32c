#include "exec/overlap/pace.h"

#include <math.h>

// Each period begins with a few runs of each kind, and the rest go the way of the fastest.
enum { TRIAL_RUNS = 3, PERIOD = 128 };
// A tie, which noise may tip either way, goes to overlapping: it has the more to gain.
static const double IN_TURN_MARGIN = 1.03;

typedef struct Pace {
  int run;           // In the period.
  double fastest[2]; // Seconds for a unit, in turn and overlapped.
} Pace;

Lap lap_start(Call *call) {
  Runner *runner = call->runner;
  // A profile is of one runner's kernels.
  if (thread_pool_size(call->cpu->pool) == 1 || runner->profile) return (Lap){0};
  Pace *pace = map_get(&runner->kept, call->instruction);
  if (!pace) map_put(&runner->kept, call->instruction, pace = NEW(runner->arena, Pace));
  if (!pace->run) pace->fastest[0] = pace->fastest[1] = INFINITY;
  if (pace->run < 2 * TRIAL_RUNS) return (Lap){pace, pace->run < TRIAL_RUNS, clock_seconds()};
  return (Lap){pace, pace->fastest[1] <= pace->fastest[0] * IN_TURN_MARGIN, 0};
}

void lap_end(Lap lap, int64_t units) {
  Pace *pace = lap.pace;
  if (!pace || !units) return;
  double *fastest = &pace->fastest[lap.overlaps];
  if (lap.start) *fastest = fmin(*fastest, (clock_seconds() - lap.start) / (double)units);
  pace->run = (pace->run + 1) % PERIOD;
}
