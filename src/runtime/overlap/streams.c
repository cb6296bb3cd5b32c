// Calls functions that do not depend on one another.
#include "runtime/overlap/helpers.h"
#include "runtime/overlap/kernels.h"
#include "runtime/overlap/pace.h"

static Job job_at(void *jobs, int index) { return ((const Job *)jobs)[index]; }

static void run_overlapped(Call *call) {
  Slot *arguments = NEW_ARRAY(call->arena, Slot, call->in_count + 1), *results = result_slots(call);
  for (int i = 0; i < call->in_count; i++) arguments[i] = *operand_slot(call, i);
  Vec(Job) jobs = {0};
  FOR_EACH(function, call->instruction->branches) {
    vec_push(call->arena, &jobs, (Job){function, arguments, results});
    arguments += function_input_count(function);
    results += function_output_count(function);
  }
  run_jobs(call->runner, (Jobs){jobs.count, job_at, NULL, jobs.items});
}

static void run_in_turn(Call *call) {
  Slot *results = result_slots(call);
  int operand = 0;
  FOR_EACH(function, call->instruction->branches) {
    Slot *arguments = frame_enter(call->runner, function)->slots;
    for (int i = 0; i < function_input_count(function); i++)
      call_take(call, operand++, &arguments[i]);
    run_body(call->runner, &function->body, results);
    frame_leave(call->runner);
    results += function_output_count(function);
  }
}

static void run_streams(Call *call) {
  call_runs_alone(call);
  Lap lap = lap_start(call);
  (lap.overlaps ? run_overlapped : run_in_turn)(call);
  lap_end(lap, 1);
}

const Kernel stream_kernels[] = {
    {OP_EXEC_streams, .run = run_streams},
    {0},
};
