// `trestle bench`.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cli/calls.h"
#include "cli/profile.h"
#include "driver/options.h"
#include "runtime/devices/mpi.h"

enum { WARM_UP_RUNS = 3, FEWEST_RUNS = 10, MOST_RUNS = 1000000, PROFILED_RUNS = 30 };

typedef Vec(double) Times;

typedef struct {
  OpenModel model;
  const trestle_signature *signature;
  Arrays inputs;
} Subject;

static int time_call(Arena *arena, const Subject *subject, Times *times) {
  const trestle_tensor *outputs;
  double start = clock_seconds();
  trestle_status status = trestle_run(subject->model.runner, subject->signature,
                                      subject->inputs.items, subject->inputs.count, &outputs);
  vec_push(arena, times, 1e3 * (clock_seconds() - start));
  return exit_status(status);
}

static int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool needs_more(const Request *request, int count, double start) {
  if (request->runs) return count < request->runs;
  // The ranks of an MPI job must all make the same calls.
  if (mpi_size() > 1) return count < FEWEST_RUNS;
  return count < FEWEST_RUNS || (count < MOST_RUNS && clock_seconds() - start < 1);
}

// Stops early rather than record part of a further call.
static int profile_calls(const Subject *subject, int most, Profile *profile, Times *times) {
  int status = 0;
  runner_set_profile(subject->model.runner->runner, profile);
  while (!status && times->count < most && profile->timings.count < MAX_TIMINGS / 2)
    status = time_call(profile->arena, subject, times);
  runner_set_profile(subject->model.runner->runner, NULL);
  return status;
}

// On calls of their own, since reading the clock takes time.
static int report_ops(const Request *request, const Subject *subject, int runs) {
  Profile table = {.arena = request->arena}, trace = table;
  Times times = {0};
  int status = request->profile
                   ? profile_calls(subject, (int)min_int(runs, PROFILED_RUNS), &table, &times)
                   : 0;
  if (!status && request->profile)
    print_profile(&table, times.count,
                  runner_peak_speed(subject->model.runner->runner, request->arena));
  if (status || !request->trace) return status;
  Error error;
  status = profile_calls(subject, 1, &trace, &(Times){0});
  if (status || write_trace(&trace, request->trace, &error)) return status;
  return exit_with(EXIT_BAD_INPUT, "%s", error.message);
}

int command_bench(const Request *request) {
  Arena *arena = request->arena;
  if (request->profile && request->json)
    return exit_with(EXIT_BAD_CALL, "--profile prints a table; for JSON, use --trace FILE");
  if (request->options->mpi && (request->profile || request->trace))
    return exit_with(EXIT_BAD_CALL, "--profile and --trace are for one process, without --mpi");
  Subject subject = {0};
  double start = clock_seconds();
  int status = open_model(request, request->models.items[0].data, &subject.model);
  double load_ms = 1e3 * (clock_seconds() - start);
  if (!status)
    status = prepare_call(arena, &subject.model, &request->calls.items[0], &subject.signature,
                          &subject.inputs);
  Times warm_up = {0}, times = {0};
  while (!status && warm_up.count < WARM_UP_RUNS) status = time_call(arena, &subject, &warm_up);
  for (start = clock_seconds(); !status && needs_more(request, times.count, start);)
    status = time_call(arena, &subject, &times);
  if (!status) status = check_mapped_files();
  if (!status) status = report_ops(request, &subject, times.count);
  if (status || mpi_rank()) return status;

  qsort(times.items, (size_t)times.count, sizeof(double), compare_times);
  double median = (times.items[times.count / 2] + times.items[(times.count - 1) / 2]) / 2;
  printf(request->json ? "{\"median_ms\": %.6g, \"min_ms\": %.6g, \"max_ms\": %.6g, \"runs\": %d, "
                         "\"load_ms\": %.6g, \"first_ms\": %.6g}\n"
                       : "median %.4g ms, min %.4g, max %.4g over %d runs\n"
                         "load %.4g ms, first call %.4g ms\n",
         median, times.items[0], vec_last(times), times.count, load_ms, warm_up.items[0]);
  return 0;
}
