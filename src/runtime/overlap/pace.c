#include "runtime/overlap/pace.h"

#include <math.h>

typedef enum { TRYING_OVERLAPPED, TRYING_IN_TURN, SETTLED } Phase;

enum {
  FEWEST_TRIALS = 3,
  MOST_TRIALS = 64,
  SETTLED_RUNS_PER_TRIAL = 40,
};
// Threads must wake up and fill their caches before overlapping shows what it can do.
static const double WARM_UP_SECONDS = 5e-4;
// A tie, which noise may tip either way, goes to overlapping: it has the more to gain.
static const double IN_TURN_MARGIN = 1.03;

typedef struct Pace {
  Phase phase;
  int runs;          // In this phase.
  int trials;        // That were overlapped,
  double warm_up;    // and the seconds that all but the first of those took.
  double fastest[2]; // Seconds for a unit, in turn and overlapped.
} Pace;

static const Pace untried = {.fastest = {INFINITY, INFINITY}};

Lap lap_start(Call *call) {
  Runner *runner = call->runner;
  // A profile is of one runner's kernels.
  if (thread_pool_size(call->cpu->pool) == 1 || runner->profile) return (Lap){0};
  Pace *pace = map_get(&runner->kept, call->instruction);
  if (!pace) {
    pace = arena_copy(runner->arena, &untried, sizeof untried);
    map_put(&runner->kept, call->instruction, pace);
  }
  if (pace->phase != SETTLED) return (Lap){pace, pace->phase == TRYING_OVERLAPPED, clock_seconds()};
  return (Lap){pace, pace->fastest[1] <= pace->fastest[0] * IN_TURN_MARGIN, 0};
}

static void end_trial(Pace *pace, Lap lap, int64_t units) {
  double seconds = clock_seconds() - lap.start;
  pace->fastest[lap.overlaps] = fmin(pace->fastest[lap.overlaps], seconds / (double)units);
  if (lap.overlaps && pace->trials++) pace->warm_up += seconds;
  bool is_warm = !lap.overlaps || pace->warm_up >= WARM_UP_SECONDS || pace->runs == MOST_TRIALS;
  if (pace->runs < FEWEST_TRIALS || !is_warm) return;
  pace->phase++;
  pace->runs = 0;
}

void lap_end(Lap lap, int64_t units) {
  Pace *pace = lap.pace;
  if (!pace || !units) return;
  pace->runs++;
  if (pace->phase != SETTLED)
    end_trial(pace, lap, units);
  else if (pace->runs == pace->trials * SETTLED_RUNS_PER_TRIAL)
    *pace = untried;
}
