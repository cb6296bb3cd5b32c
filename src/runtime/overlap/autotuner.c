#include "runtime/overlap/autotuner.h"

#include <math.h>

typedef enum { TRYING_OVERLAPPED, TRYING_IN_TURN, SETTLED } Phase;

enum {
  FEWEST_TIMINGS = 3,
  MOST_TIMINGS = 64,
  SETTLED_RUNS_PER_TIMING = 40,
};
// Threads must wake up and fill their caches before overlapping shows what it can do.
static const double WARM_UP_SECONDS = 5e-4;
// A tie, which noise may tip either way, goes to overlapping: it has the more to gain.
static const double IN_TURN_MARGIN = 1.03;

typedef struct Autotuner {
  Phase phase;
  int runs;          // In this phase.
  int timings;       // That were overlapped,
  double warm_up;    // and the seconds that all but the first of those took.
  double fastest[2]; // Seconds for a unit, in turn and overlapped.
} Autotuner;

static const Autotuner untried = {.fastest = {INFINITY, INFINITY}};

TunedRun autotuner_begin(Call *call) {
  Runner *runner = call->runner;
  // A profile is of one runner's kernels.
  if (thread_pool_size(call->cpu->pool) == 1 || runner->profile) return (TunedRun){0};
  Autotuner *tuner = map_get(&runner->kept, call->instruction);
  if (!tuner) {
    tuner = arena_copy(runner->arena, &untried, sizeof untried);
    map_put(&runner->kept, call->instruction, tuner);
  }
  if (tuner->phase != SETTLED)
    return (TunedRun){tuner, tuner->phase == TRYING_OVERLAPPED, clock_seconds()};
  return (TunedRun){tuner, tuner->fastest[1] <= tuner->fastest[0] * IN_TURN_MARGIN, 0};
}

static void record_timing(Autotuner *tuner, TunedRun run, int64_t units) {
  double seconds = clock_seconds() - run.start;
  tuner->fastest[run.overlaps] = fmin(tuner->fastest[run.overlaps], seconds / (double)units);
  if (run.overlaps && tuner->timings++) tuner->warm_up += seconds;
  bool is_warm = !run.overlaps || tuner->warm_up >= WARM_UP_SECONDS || tuner->runs == MOST_TIMINGS;
  if (tuner->runs < FEWEST_TIMINGS || !is_warm) return;
  tuner->phase++;
  tuner->runs = 0;
}

void autotuner_end(TunedRun run, int64_t units) {
  Autotuner *tuner = run.tuner;
  if (!tuner || !units) return;
  tuner->runs++;
  if (tuner->phase != SETTLED)
    record_timing(tuner, run, units);
  else if (tuner->runs == tuner->timings * SETTLED_RUNS_PER_TIMING)
    *tuner = untried;
}
