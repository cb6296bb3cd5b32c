// `trestle bench`.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cli/calls.h"

enum { WARM_UP_RUNS = 3, FEWEST_RUNS = 10, MOST_RUNS = 1000000 };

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
  return count < FEWEST_RUNS || (count < MOST_RUNS && clock_seconds() - start < 1);
}

int command_bench(const Request *request) {
  Arena *arena = request->arena;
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
  if (status) return status;

  qsort(times.items, (size_t)times.count, sizeof(double), compare_times);
  double median = (times.items[times.count / 2] + times.items[(times.count - 1) / 2]) / 2;
  printf(request->json ? "{\"median_ms\": %.6g, \"min_ms\": %.6g, \"max_ms\": %.6g, \"runs\": %d, "
                         "\"load_ms\": %.6g, \"first_ms\": %.6g}\n"
                       : "median %.4g ms, min %.4g, max %.4g over %d runs\n"
                         "load %.4g ms, first call %.4g ms\n",
         median, times.items[0], vec_last(times), times.count, load_ms, warm_up.items[0]);
  return 0;
}
