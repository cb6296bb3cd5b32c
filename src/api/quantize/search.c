// Finds few layers to keep in float, so that the error stays within a limit.
//
// It ranks the layers by the error that each makes as the only quantized one, finds how many of the
// worst must stay in float, and then gives up those of them that turn out not to matter.
#include <math.h>
#include <stdlib.h>

#include "api/quantize/study.h"
#include "api/status.h"

enum { RANKING_SAMPLES = 4 };

typedef struct {
  int layer;
  bool only_moves;
  double harm;
} Candidate;
typedef Vec(Candidate) Candidates;

static int by_falling_harm(const void *a, const void *b) {
  const Candidate *first = a, *second = b;
  if (first->harm != second->harm) return first->harm < second->harm ? 1 : -1;
  return first->layer - second->layer;
}

static bool try_variant(const Study *study, const bool *stays_float, int stride, double *error) {
  Arena *arena = arena_create(study->arena);
  Variant variant;
  Fidelities fidelities = {0};
  bool has_run = make_variant(study, arena, stays_float, &variant) &&
                 measure_fidelity(study, arena, variant.with_float_ports, stride, &fidelities);
  *error = 0;
  FOR_EACH(fidelity, fidelities) *error = fmax(*error, fidelity.worst_error);
  arena_destroy(arena);
  return has_run;
}

static void keep_first(Candidates candidates, int count, bool *stays_float) {
  for (int i = 0; i < candidates.count; i++) stays_float[candidates.items[i].layer] = i < count;
}

// A layer that only moves values is never quantized alone, so it is judged by what sparing it
// gains.
static bool measure_harm(const Study *study, Candidates candidates, Candidate *candidate,
                         double whole_error, int stride, bool *stays_float) {
  keep_first(candidates, candidate->only_moves ? 0 : candidates.count, stays_float);
  stays_float[candidate->layer] = candidate->only_moves;
  if (!try_variant(study, stays_float, stride, &candidate->harm)) return false;
  if (candidate->only_moves) candidate->harm = whole_error - candidate->harm;
  return true;
}

static bool rank(const Study *study, Candidates candidates, bool *stays_float) {
  int stride = (int)divide_up(study->samples.count, RANKING_SAMPLES);
  double whole_error;
  if (!try_variant(study, stays_float, stride, &whole_error)) return false;
  for (int i = 0; i < candidates.count; i++) {
    if (!measure_harm(study, candidates, &candidates.items[i], whole_error, stride, stays_float))
      return false;
    show_progress(study, "ranking layers", i + 1, candidates.count);
  }
  keep_first(candidates, candidates.count, stays_float);
  if (candidates.count)
    qsort(candidates.items, candidates.count, sizeof(Candidate), by_falling_harm);
  return true;
}

bool keep_float_for_limit(const Study *study, double limit, Ops layers, bool *stays_float) {
  double error;
  if (!try_variant(study, stays_float, 1, &error)) return false;
  if (error <= limit) return true;
  Candidates candidates = {0};
  for (int i = 0; i < layers.count; i++)
    if (!stays_float[i])
      vec_push(study->arena, &candidates, (Candidate){i, has_same_scale(layers.items[i]), 0});
  if (!rank(study, candidates, stays_float) || !try_variant(study, stays_float, 1, &error))
    return false;
  if (error > limit) {
    api_fail(TRESTLE_FAILED, "%s: the error is %.2g even with all layers in float", study->path,
             error);
    return false;
  }

  int too_few = 0, enough = candidates.count;
  while (enough - too_few > 1) {
    int count = (too_few + enough) / 2;
    keep_first(candidates, count, stays_float);
    if (!try_variant(study, stays_float, 1, &error)) return false;
    *(error <= limit ? &enough : &too_few) = count;
  }
  keep_first(candidates, enough, stays_float);
  for (int i = enough - 1; i-- > 0;) {
    bool *flag = &stays_float[candidates.items[i].layer];
    *flag = false;
    if (!try_variant(study, stays_float, 1, &error)) return false;
    *flag = error > limit;
    show_progress(study, "sparing layers", enough - 1 - i, enough - 1);
  }
  return true;
}
