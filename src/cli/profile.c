#include "cli/profile.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/output.h"
#include "cli/commands.h"

typedef Vec(Timing) Timings;

static int by_seconds(const void *a, const void *b) {
  double first = ((const Timing *)a)->seconds, second = ((const Timing *)b)->seconds;
  return (first > second) - (first < second);
}

// For each op in order, its median timing, times how often it ran. A mean would count the moments
// that other processes took.
static Timings sum_by_op(const Profile *profile) {
  PtrMap by_op = {.arena = profile->arena};
  Vec(Timings *) lists = {0};
  FOR_EACH(timing, profile->timings) {
    Timings *list = map_get(&by_op, timing.instruction);
    if (!list) {
      map_put(&by_op, timing.instruction, list = NEW(profile->arena, Timings));
      vec_push(profile->arena, &lists, list);
    }
    vec_push(profile->arena, list, timing);
  }
  Timings sums = {0};
  FOR_EACH(list, lists) {
    qsort(list->items, (size_t)list->count, sizeof(Timing), by_seconds);
    Timing sum = list->items[list->count / 2];
    sum.seconds *= list->count;
    sum.operations *= list->count;
    vec_push(profile->arena, &sums, sum);
  }
  return sums;
}

void print_profile(const Profile *profile, int runs, double peak_speed) {
  Timings sums = sum_by_op(profile);
  double total = 0;
  FOR_EACH(sum, sums) total += sum.seconds;
  printf("%9s %6s %8s %5s  %-20s %-20s %s\n", "ms", "share", "GFLOP/s", "peak", "op", "result",
         "node");
  FOR_EACH(sum, sums) {
    double speed = sum.operations / sum.seconds;
    printf("%9.4f %5.1f%% ", 1e3 * sum.seconds / runs, 100 * sum.seconds / total);
    if (sum.operations > 0)
      printf("%8.1f %4.0f%%", speed / 1e9, 100 * speed / peak_speed);
    else
      printf("%14s", "");
    printf("  %-20s %-20s ", sum.name, shape_text(&sum.shape).text);
    print_escaped(str(sum.node));
    putchar('\n');
  }
  printf("%9.4f in kernels. The peak for float32 is %.0f GFLOP/s.\n", 1e3 * total / runs,
         peak_speed / 1e9);
}

bool write_trace(const Profile *profile, const char *path, Error *error) {
  OutputFile *file = output_open(profile->arena, path, error);
  if (!file) return false;
  json_t *events = json_array();
  FOR_EACH(timing, profile->timings) {
    // A name that is not UTF-8 is left out.
    json_array_append_new(
        events, json_pack("{ss ss si si sf sf s{so? ss}}", "name", timing.name, "ph", "X", "pid", 1,
                          "tid", 1, "ts", 1e6 * (timing.start - profile->timings.items[0].start),
                          "dur", 1e6 * timing.seconds, "args", "node", json_string(timing.node),
                          "result", shape_text(&timing.shape).text));
  }
  json_dumpf(events, file->stream, JSON_COMPACT | JSON_REAL_PRECISION(10));
  json_decref(events);
  return output_commit(file, error);
}
