// Adaptive group testing. The harm of a run of layers is the squared excess that it causes as the
// only quantized one. The most harmful run is halved again and again, until all are single layers
// or the evaluations are used up. Within a run, harm is shared out by the errors that the layers
// make in their own tensors.
#include "driver/quantize/ranking.h"

#include <math.h>
#include <stdlib.h>

// Storing all weights in float costs as much as widening every layer this many times.
static const double COST_OF_SIZE = 4, LAST_RESORT = 1e6;
// Of the harm, for the weights and for the activations alike.
static const double LEAST_SHARE = 1e-3;
// Added to squared errors. Where none is known, as for the rounding in hybrid kernels, it makes all
// layers alike.
static const double LEAST_NOISE = 1e-6;
enum { ENOUGH_VALUES = 100 };

typedef struct {
  Ints layers;
  double harm;
} Group;
typedef Vec(Group) Groups;

static double weights_noise(const LayerPlan *plan) {
  return pow(plan->weights_error, 2) + LEAST_NOISE;
}
static double activations_noise(const LayerPlan *plan) {
  return pow(plan->activations_error, 2) + LEAST_NOISE;
}

// `emphasis` is a factor on that of the weights.
static double noise_of(const Quantizer *quantizer, Ints layers, double emphasis) {
  double noise = 0;
  FOR_EACH(layer, layers)
    noise += emphasis * weights_noise(&quantizer->plans[layer]) +
             activations_noise(&quantizer->plans[layer]);
  return noise;
}

// A layer that only moves values is not quantized unless those that make them are.
static void narrow_with_sources(const Ranking *ranking, Arena *arena, Ints group, Width *widths) {
  Ops layers = ranking->budget->quantizer->layers;
  PtrMap positions = {.arena = arena};
  FOR_EACH(layer, ranking->candidates) map_put_index(&positions, layers.items[layer], layer);
  Ints pending = ints_copy(arena, group);
  while (pending.count) {
    int64_t layer = vec_pop(&pending);
    if (layer < 0 || widths[layer] == NARROW) continue;
    widths[layer] = NARROW;
    if (!op_has_trait(layers.items[layer], TRAIT_TFL_SAME_SCALE)) continue;
    FOR_EACH(operand, layers.items[layer]->operands)
      if (operand->op && is_real(operand))
        vec_push(arena, &pending, map_get_index(&positions, operand->op));
  }
}

static bool measure_harm(const Ranking *ranking, Group *group) {
  const Quantizer *quantizer = ranking->budget->quantizer;
  Arena *arena = arena_create(quantizer->calibration->arena);
  Width *widths = all_float(quantizer, arena);
  narrow_with_sources(ranking, arena, group->layers, widths);
  double excess;
  if (!measure_excess(ranking->budget, widths, ranking->samples, &excess)) return false;
  group->harm = fmax(pow(excess, 2) - pow(ranking->least_excess, 2), 0);
  arena_destroy(arena);
  return true;
}

static bool split_into_groups(const Ranking *ranking, Groups *groups) {
  const Calibration *calibration = ranking->budget->quantizer->calibration;
  int splits = (int)min_int(ranking->most_evaluations / 2, ranking->candidates.count - 1);
  vec_push(calibration->arena, groups, (Group){ranking->candidates, 1});
  for (int done = 0; done < splits; done++) {
    Group *worst = NULL;
    for (Group *group = groups->items; group < groups->items + groups->count; group++)
      if (group->layers.count > 1 && (!worst || group->harm > worst->harm)) worst = group;
    if (!worst) break;
    int half = worst->layers.count / 2;
    Group second = {SUBLIST(worst->layers, half, worst->layers.count - half), 0};
    worst->layers.count = half;
    if (!measure_harm(ranking, worst) || !measure_harm(ranking, &second)) return false;
    vec_push(calibration->arena, groups, second);
    show_progress(calibration->options, "ranking layers", done + 1, splits);
  }
  return true;
}

// A harm that is measured on a few values is little better than a guess. It is averaged with the
// harm that the group would do if all layers' own errors mattered alike.
static void temper_harms(const Ranking *ranking, Groups groups) {
  const Quantizer *quantizer = ranking->budget->quantizer;
  int64_t values = 0;
  FOR_EACH(sample, ranking->samples)
    FOR_EACH(output, quantizer->calibration->expected[sample])
      values += tensor_count(&output.tensor);
  if (values >= ENOUGH_VALUES || groups.count == ranking->candidates.count) return;
  double harm_per_noise = 0, noise = noise_of(quantizer, ranking->candidates, 1);
  FOR_EACH(group, groups) harm_per_noise += group.harm / noise;
  for (Group *group = groups.items; group < groups.items + groups.count; group++)
    group->harm = (group->harm + harm_per_noise * noise_of(quantizer, group->layers, 1)) / 2;
}

// The layers' own errors tell little of how much harm the weights do beside the activations. This
// factor on the weights' noise gives them the share that was measured.
static double weights_emphasis(const Ranking *ranking, Groups groups) {
  const LayerPlan *plans = ranking->budget->quantizer->plans;
  double harm = 0, of_weights = 0, of_activations = 0;
  FOR_EACH(group, groups) harm += group.harm;
  if (ranking->middle_excess < 0 || harm == 0) return 1;
  FOR_EACH(layer, ranking->candidates) {
    of_weights += weights_noise(&plans[layer]);
    of_activations += activations_noise(&plans[layer]);
  }
  double share = (pow(ranking->middle_excess, 2) - pow(ranking->least_excess, 2)) / harm;
  share = fmin(fmax(share, LEAST_SHARE), 1 - LEAST_SHARE);
  return share / (1 - share) * of_activations / of_weights;
}

// `cost_per_weight` is that of storing one in float, where widening a layer costs 1.
static void add_widenings(const Ranking *ranking, Group group, double emphasis,
                          double cost_per_weight, Widenings *widenings) {
  const Quantizer *quantizer = ranking->budget->quantizer;
  Arena *arena = quantizer->calibration->arena;
  bool is_share_known = ranking->middle_excess >= 0;
  double noise = noise_of(quantizer, group.layers, emphasis);
  FOR_EACH(position, group.layers) {
    int layer = (int)position;
    const LayerPlan *plan = &quantizer->plans[layer];
    double of_weights = group.harm * emphasis * weights_noise(plan) / noise,
           of_activations = group.harm * activations_noise(plan) / noise,
           harm = of_weights + of_activations;
    int64_t weights = weight_count(quantizer->layers.items[layer]);
    double cost = 1 + cost_per_weight * (double)weights;
    // Where the limit can be met with no large weights in float, those come last.
    if (is_share_known && ranking->middle_excess <= ranking->aim &&
        weights >= MIN_QUANTIZED_WEIGHTS)
      cost *= LAST_RESORT;
    Width middle = middle_width(quantizer, layer, ranking->middle);
    if (middle == ALL_FLOAT) {
      vec_push(arena, widenings, (Widening){layer, NARROW, ALL_FLOAT, harm, harm / cost});
      continue;
    }
    double priority = is_share_known ? of_activations + of_weights / cost : harm;
    vec_push(arena, widenings, (Widening){layer, NARROW, middle, of_activations, priority});
    vec_push(arena, widenings, (Widening){layer, middle, ALL_FLOAT, of_weights, of_weights / cost});
  }
}

static int by_falling_priority(const void *a, const void *b) {
  const Widening *first = a, *second = b;
  if (first->priority != second->priority) return first->priority < second->priority ? 1 : -1;
  return first->layer != second->layer ? first->layer - second->layer
                                       : (int)first->to - (int)second->to;
}

bool rank_widenings(const Ranking *ranking, Widenings *widenings) {
  const Quantizer *quantizer = ranking->budget->quantizer;
  Groups groups = {0};
  if (!split_into_groups(ranking, &groups)) return false;
  temper_harms(ranking, groups);
  double weights = 1;
  FOR_EACH(layer, quantizer->layers) weights += (double)weight_count(layer);
  *widenings = (Widenings){0};
  double emphasis = weights_emphasis(ranking, groups);
  FOR_EACH(group, groups)
    add_widenings(ranking, group, emphasis, COST_OF_SIZE * ranking->candidates.count / weights,
                  widenings);
  if (widenings->count)
    qsort(widenings->items, (size_t)widenings->count, sizeof(Widening), by_falling_priority);
  return true;
}
