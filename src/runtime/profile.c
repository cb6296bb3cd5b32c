#include "runtime/profile.h"

#include "base/clock.h"
#include "kernels/peak.h"
#include "runtime/runner.h"

void runner_set_profile(Runner *runner, Profile *profile) { runner->profile = profile; }

double runner_peak_speed(const Runner *runner, Arena *scratch) {
  const Cpu *cpu = &runner->program->cpu;
  return measure_peak_speed(cpu->isa, scratch) * thread_pool_size(cpu->pool);
}

void profile_call(Profile *profile, const Call *call, double start) {
  Timing timing = {call->instruction,
                   call->name,
                   call->instruction->node,
                   .start = start,
                   .seconds = clock_seconds() - start,
                   .operations = call->operations,
                   .falls_back = call->falls_back};
  // An op that runs others would count their time twice.
  bool runs_others = call->instruction->body_count ||
                     (call->instruction->callees.count && strcmp(call->name, "exec.parallel") != 0);
  if (runs_others || profile->timings.count == MAX_TIMINGS) return;
  if (call->out_count) timing.shape = call->out[0]->shape;
  vec_push(profile->arena, &profile->timings, timing);
}
