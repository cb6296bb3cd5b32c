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

static int slowest_first(const void *a, const void *b) { return by_seconds(b, a); }

static Timings sum_by_kind(Arena *arena, Timings sums) {
  Timings kinds = {0};
  FOR_EACH(sum, sums) {
    int at = 0;
    while (at < kinds.count && strcmp(kinds.items[at].name, sum.name) != 0) at++;
    if (at == kinds.count) vec_push(arena, &kinds, (Timing){.name = sum.name});
    kinds.items[at].seconds += sum.seconds;
    kinds.items[at].operations += sum.operations;
    kinds.items[at].falls_back |= sum.falls_back;
  }
  return kinds;
}

// A timing without a node is the total of its kind.
static void print_timings(Timings timings, double total, int runs, double peak_speed) {
  if (timings.count) qsort(timings.items, (size_t)timings.count, sizeof(Timing), slowest_first);
  FOR_EACH(timing, timings) {
    double speed = timing.operations / timing.seconds;
    printf("%9.4f %5.1f%% ", 1e3 * timing.seconds / runs, 100 * timing.seconds / total);
    if (timing.operations > 0)
      printf("%8.1f %4.0f%%", speed / 1e9, 100 * speed / peak_speed);
    else
      printf("%14s", "");
    printf(timing.node ? " %c%-20s " : " %c%s", timing.falls_back ? '*' : ' ', timing.name);
    if (timing.node) {
      printf("%-20s ", shape_text(&timing.shape).text);
      print_escaped(str(timing.node));
    }
    putchar('\n');
  }
}

void print_profile(const Profile *profile, int runs, double peak_speed) {
  Timings sums = sum_by_op(profile);
  double total = 0;
  bool falls_back = false;
  FOR_EACH(sum, sums) total += sum.seconds, falls_back |= sum.falls_back;
  printf("%9s %6s %8s %5s  %-20s %-20s %s\n", "ms", "share", "GFLOP/s", "peak", "op", "result",
         "node");
  print_timings(sums, total, runs, peak_speed);
  printf("\n%9s %6s %8s %5s  %s\n", "ms", "share", "GFLOP/s", "peak", "kind of op");
  print_timings(sum_by_kind(profile->arena, sums), total, runs, peak_speed);
  printf("%9.4f in kernels. The peak for float32 is %.0f GFLOP/s.\n", 1e3 * total / runs,
         peak_speed / 1e9);
  if (falls_back) puts("* It fell back to its reference kernel.");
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
