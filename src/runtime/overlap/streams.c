// Calls functions that do not depend on one another.
#include "runtime/overlap/autotuner.h"
#include "runtime/overlap/workers.h"

static Job job_at(void *jobs, int index) { return ((const Job *)jobs)[index]; }

static void run_overlapped(Call *call) {
  Slot *arguments = NEW_ARRAY(call->arena, Slot, call->in_count + 1), *results = result_slots(call);
  for (int i = 0; i < call->in_count; i++) arguments[i] = *operand_slot(call, i);
  Vec(Job) jobs = {0};
  FOR_EACH(function, call->instruction->callees) {
    vec_push(call->arena, &jobs, (Job){function, arguments, results});
    arguments += function->input_count;
    results += function->output_count;
  }
  run_jobs(call->runner, (Jobs){jobs.count, job_at, NULL, jobs.items});
}

static void run_in_turn(Call *call) {
  Slot *results = result_slots(call);
  int operand = 0;
  FOR_EACH(function, call->instruction->callees) {
    Slot *arguments = frame_enter(call->runner, function)->slots;
    for (int i = 0; i < function->input_count; i++) call_take(call, operand++, &arguments[i]);
    run_body(call->runner, &function->body, results);
    frame_leave(call->runner);
    results += function->output_count;
  }
}

static void run_streams(Call *call) {
  TunedRun run = autotuner_begin(call);
  (run.overlaps ? run_overlapped : run_in_turn)(call);
  autotuner_end(run, 1);
}

const Kernel stream_kernels[] = {
    {"exec.streams", .run = run_streams, .runs_alone = true},
    {0},
};
