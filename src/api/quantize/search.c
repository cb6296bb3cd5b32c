// The plain variant is tried first, and usually passes. Otherwise the search takes three steps:
//
// 1. Ranking, by adaptive group testing. The harm of a group of layers is the squared error that it
//    causes as the only quantized one. The most harmful group is halved again and again, until all
//    that matter are single layers or the work is spent. Within a group, harm is shared out by the
//    error that each layer makes in its own tensors.
// 2. Widening. The steps that widen one layer are sorted by harm for cost, and bisection finds how
//    many it takes. Most trials run only a few samples, and the result is checked on all.
// 3. Pruning. Each step is undone in turn, and stays so if the limit still holds.
#include "api/quantize/search.h"

#include <math.h>
#include <stdlib.h>

#include "api/quantize/effort.h"
#include "api/status.h"

// A variant that is picked for just passing is likely to do a little worse on other inputs, so the
// search aims at this share of the limit.
static const double AIM = 0.9;
// An output with an infinite error counts as this many times over the limit.
static const double MOST_EXCESS = 1e3;
// Storing all weights in float is as bad as widening this many times all layers.
static const double COST_OF_SIZE = 4;
enum { MIN_RANKING_TRIALS = 14 };

typedef struct {
  const Quantizer *quantizer;
  const Baseline *baseline;
  Arena *arena;
  bool has_own_limit; // From --max-error, which holds for each channel.
  double *limits;     // For each output.
  bool forbids_collapse;
  double aim, least_excess;
  Effort effort;
  Ints samples, probes;
  const Width *narrowest;
  Width *widths;   // Of the next trial.
  Ints candidates; // The layers that the plain variant quantizes.
  double *harms;   // For each layer.
  Solution best;
  Arena *best_arena;
} Search;

// The worst output's error, as a multiple of its limit.
static double excess_of(const Search *search, const Measurement *measurement) {
  double excess = 0;
  for (int i = 0; i < search->baseline->outputs.count; i++) {
    Fidelity fidelity = measurement->outputs[i];
    double error = search->has_own_limit ? fidelity.worst_error : fidelity.error;
    excess = fmax(excess, error / search->limits[i]);
    if (search->forbids_collapse && fidelity.collapsed_channels)
      excess = fmax(excess, 1 + fidelity.collapsed_error);
  }
  return fmin(excess, MOST_EXCESS);
}

typedef struct {
  Arena *arena;
  Variant variant;
  Measurement measurement;
  bool has_run;
  Error error; // If it has not.
  double excess;
} Trial;

// A variant that fails on a sample, as by an index that rounding has moved, is just a bad one.
static bool run_trial(Search *search, Ints samples, Trial *trial) {
  *trial = (Trial){.arena = arena_create(search->arena)};
  if (!make_variant(search->quantizer, trial->arena, search->widths, &trial->variant)) return false;
  trial->has_run = !samples.count ||
                   measure_fidelity(search->baseline, trial->arena, trial->variant.with_float_ports,
                                    samples, &trial->measurement);
  if (!trial->has_run) api_take_error(&trial->error);
  limits_check();
  trial->excess = trial->has_run ? excess_of(search, &trial->measurement) : MOST_EXCESS;
  return true;
}

static double work_of_trial(const Search *search, Ints samples) {
  return search->effort.per_variant + search->effort.per_sample * samples.count;
}

static bool probe(Search *search, double *excess) {
  Trial trial;
  if (!run_trial(search, search->probes, &trial)) return false;
  *excess = trial.excess;
  arena_destroy(trial.arena);
  return true;
}

static void keep_as_best(Search *search, const Trial *trial) {
  arena_destroy(search->best_arena);
  search->best_arena = trial->arena;
  search->best.variant = trial->variant;
  search->best.measurement = trial->measurement;
}

// Tries the widths on all samples, and keeps the variant if its excess is at most `allowed`.
static bool try_as_best(Search *search, double allowed, double *excess) {
  Trial trial;
  if (!run_trial(search, search->samples, &trial)) return false;
  *excess = trial.excess;
  if (trial.excess <= allowed)
    keep_as_best(search, &trial);
  else
    arena_destroy(trial.arena);
  return true;
}

static void set_all_float(Search *search) {
  for (int i = 0; i < search->quantizer->layers.count; i++) search->widths[i] = ALL_FLOAT;
}

static bool refuse(const Search *search, const Trial *trial) {
  const Calibration *calibration = search->quantizer->calibration;
  if (!trial->has_run) return api_error(&trial->error) == TRESTLE_OK;
  int worst = 0;
  double errors[2] = {0};
  for (int i = 0; i < search->baseline->outputs.count; i++) {
    Fidelity fidelity = trial->measurement.outputs[i];
    errors[1] = search->has_own_limit ? fidelity.worst_error : fidelity.error;
    if (errors[1] > errors[0]) errors[0] = errors[1], worst = i;
  }
  const char *io_type = integer_io_type(calibration->options);
  api_fail(
      TRESTLE_FAILED,
      "%s: the error of the output '%s' is %.2g even with all layers in float%s%s, and nothing "
      "is written; --max-error sets another limit, or none",
      calibration->path, search->baseline->outputs.items[worst].name, errors[0],
      io_type ? ", from --io-type " : "", io_type ? io_type : "");
  return false;
}

// Integer inputs and outputs leave an error that no layer can mend. So does an output that is mere
// rounding noise in float, which the default limit makes allowance for.
static bool measure_floor(Search *search) {
  bool has_integer_ports = integer_io_type(search->quantizer->calibration->options);
  Trial trial;
  set_all_float(search);
  if (!run_trial(search, has_integer_ports ? search->samples : search->probes, &trial))
    return false;
  for (int i = 0; i < search->baseline->outputs.count; i++) {
    Fidelity floor = trial.measurement.outputs[i];
    if (floor.collapsed_channels) search->forbids_collapse = false;
    if (!has_integer_ports && !search->has_own_limit && isfinite(floor.error))
      search->limits[i] = fmax(search->limits[i], 2 * floor.error);
  }
  search->least_excess = excess_of(search, &trial.measurement);
  if (!trial.has_run || (has_integer_ports && search->least_excess > 1))
    return refuse(search, &trial);
  search->aim = fmin(fmax(AIM, (1 + search->least_excess) / 2), 1);
  arena_destroy(trial.arena);
  return true;
}

// Ranking.

// A run of candidates.
typedef struct {
  int first, count;
  double harm;
} Group;

static double own_error(const Search *search, int64_t layer) {
  const LayerPlan *plan = &search->quantizer->plans[layer];
  // Where nothing is known, as for the rounding in hybrid kernels, all layers are alike.
  return pow(plan->activations_error, 2) + pow(plan->weights_error, 2) + 1e-6;
}

// A layer that only moves values is not quantized unless those that make them are.
static void narrow_with_sources(Search *search, const PtrMap *positions, Group group) {
  Ops layers = search->quantizer->layers;
  Ints pending = ints_copy(search->arena, SUBLIST(search->candidates, group.first, group.count));
  while (pending.count) {
    int64_t layer = vec_pop(&pending);
    if (layer < 0 || search->widths[layer] == search->narrowest[layer]) continue;
    search->widths[layer] = search->narrowest[layer];
    if (!has_same_scale(layers.items[layer])) continue;
    FOR_EACH(operand, layers.items[layer]->operands)
      if (operand->op && is_real(operand))
        vec_push(search->arena, &pending, map_get_index(positions, operand->op));
  }
}

static bool measure_harm(Search *search, const PtrMap *positions, Group *group) {
  set_all_float(search);
  narrow_with_sources(search, positions, *group);
  double excess;
  if (!probe(search, &excess)) return false;
  group->harm = fmax(excess * excess - pow(search->least_excess, 2), 0);
  return true;
}

static void share_harm(Search *search, Group group) {
  Ints members = SUBLIST(search->candidates, group.first, group.count);
  double total = 0;
  FOR_EACH(layer, members) total += own_error(search, layer);
  FOR_EACH(layer, members) search->harms[layer] = group.harm * own_error(search, layer) / total;
}

static bool rank_layers(Search *search) {
  PtrMap positions = {.arena = search->arena};
  Ops layers = search->quantizer->layers;
  for (int i = 0; i < layers.count; i++) map_put_index(&positions, layers.items[i], i);
  double affordable = search->effort.allowed / 2 / work_of_trial(search, search->probes);
  int splits = (int)fmin(fmax(affordable, MIN_RANKING_TRIALS) / 2, search->candidates.count - 1);
  Vec(Group) groups = {0};
  vec_push(search->arena, &groups, (Group){0, search->candidates.count, 1});
  for (int done = 0; done < splits; done++) {
    Group *worst = NULL;
    for (Group *group = groups.items; group < groups.items + groups.count; group++)
      if (group->count > 1 && (!worst || group->harm > worst->harm)) worst = group;
    if (!worst) break;
    Group second = {worst->first + worst->count / 2, worst->count - worst->count / 2, 0};
    worst->count /= 2;
    if (!measure_harm(search, &positions, worst) || !measure_harm(search, &positions, &second))
      return false;
    vec_push(search->arena, &groups, second);
    show_progress(search->quantizer->calibration->options, "ranking layers", done + 1, splits);
  }
  FOR_EACH(group, groups) share_harm(search, group);
  return true;
}

// Widening.

typedef struct {
  int layer;
  Width from, to;
  double priority;
} Step;
typedef Vec(Step) Steps;

static int by_falling_priority(const void *a, const void *b) {
  const Step *first = a, *second = b;
  if (first->priority != second->priority) return first->priority < second->priority ? 1 : -1;
  return first->layer != second->layer ? first->layer - second->layer
                                       : (int)first->to - (int)second->to;
}

static Steps sorted_steps(const Search *search) {
  const Quantizer *quantizer = search->quantizer;
  double all_weights = 1;
  FOR_EACH(layer, quantizer->layers) all_weights += (double)weight_count(layer);
  Steps steps = {0};
  FOR_EACH(candidate, search->candidates) {
    int layer = (int)candidate;
    double harm = search->harms[layer];
    double share = (double)weight_count(quantizer->layers.items[layer]) / all_weights;
    double cost = 1 + COST_OF_SIZE * share * search->candidates.count;
    if (!has_middle_width(quantizer, layer)) {
      vec_push(search->arena, &steps, (Step){layer, NARROW, ALL_FLOAT, harm / cost});
      continue;
    }
    double of_weights =
        (pow(quantizer->plans[layer].weights_error, 2) + 1e-7) / own_error(search, layer);
    vec_push(search->arena, &steps, (Step){layer, NARROW, WIDE_ACTIVATIONS, harm});
    vec_push(search->arena, &steps,
             (Step){layer, WIDE_ACTIVATIONS, ALL_FLOAT, harm * of_weights / cost});
  }
  if (steps.count) qsort(steps.items, (size_t)steps.count, sizeof(Step), by_falling_priority);
  return steps;
}

static void take_steps(Search *search, Steps steps, int count) {
  set_all_float(search);
  FOR_EACH(layer, search->candidates) search->widths[layer] = NARROW;
  FOR_EACH(step, SUBLIST(steps, 0, count)) search->widths[step.layer] = step.to;
}

// The fewest steps beyond `too_few`, give or take a tenth, with which the probes meet `aim`.
static bool bisect(Search *search, Steps steps, int too_few, double aim, int *enough) {
  int total = (int)ceil(log2(steps.count - too_few + 1)), done = 0;
  for (*enough = steps.count; *enough - too_few > max_int(*enough / 10, 1);) {
    int count = (too_few + *enough) / 2;
    double excess;
    take_steps(search, steps, count);
    if (!probe(search, &excess)) return false;
    *(excess <= aim ? enough : &too_few) = count;
    show_progress(search->quantizer->calibration->options, "widening layers", ++done, total + 1);
  }
  return true;
}

// Where the probes have promised too much, they are held to a lower aim in the next round.
static bool widen(Search *search, Steps steps, int *count) {
  double aim = search->aim, excess = INFINITY;
  for (int too_few = 0, round = 0; excess > 1; round++) {
    if (!bisect(search, steps, too_few, aim, count)) return false;
    take_steps(search, steps, *count);
    if (*count == steps.count) {
      Trial trial;
      if (!run_trial(search, search->samples, &trial)) return false;
      keep_as_best(search, &trial);
      return trial.excess <= 1 || refuse(search, &trial);
    }
    if (!try_as_best(search, 1, &excess)) return false;
    aim *= fmax(search->aim / excess, 0.5);
    too_few = (int)min_int(*count + (1 << min_int(round, 30)) - 1, steps.count - 1);
  }
  return true;
}

// Pruning.

static bool prune(Search *search, Steps taken) {
  int trials =
      (int)fmin(search->effort.allowed / 2 / work_of_trial(search, search->samples), taken.count);
  for (int done = 0; done < trials; done++) {
    Step step = taken.items[taken.count - 1 - done];
    double excess;
    if (search->widths[step.layer] == step.to) {
      search->widths[step.layer] = step.from;
      if (!try_as_best(search, search->aim, &excess)) return false;
      if (excess > search->aim) search->widths[step.layer] = step.to;
    }
    show_progress(search->quantizer->calibration->options, "narrowing layers", done + 1, trials);
  }
  return true;
}

static bool search_widths(Search *search, const Trial *plain) {
  int layer_count = search->quantizer->layers.count;
  Precision *before =
      arena_copy(search->arena, plain->variant.precisions, layer_count * sizeof *before);
  for (int i = 0; i < layer_count; i++)
    if (search->narrowest[i] == NARROW && before[i] != UNQUANTIZED)
      vec_push(search->arena, &search->candidates, i);
  search->harms = NEW_ARRAY(search->arena, double, layer_count);
  search->effort = estimate_effort(search->quantizer);
  search->probes = choose_probes(search->quantizer, search->baseline, search->effort,
                                 plain->measurement.worst_sample);
  if (!measure_floor(search)) return false;
  if (plain->has_run && excess_of(search, &plain->measurement) <= 1) return true;
  // It takes many values to tell that a channel has few left.
  for (int i = 0; search->forbids_collapse && i < search->baseline->outputs.count; i++)
    if (plain->measurement.outputs[i].collapsed_channels) search->probes = search->samples;

  if (!rank_layers(search)) return false;
  Steps steps = sorted_steps(search);
  int count;
  if (!widen(search, steps, &count) || !prune(search, SUBLIST(steps, 0, count))) return false;
  show_progress(search->quantizer->calibration->options, "narrowing layers", 1, 1);
  FOR_EACH(layer, search->candidates)
    search->best.is_widened[layer] =
        search->widths[layer] != NARROW && search->best.variant.precisions[layer] != before[layer];
  return true;
}

bool quantize_within_limit(const Quantizer *quantizer, const Baseline *baseline,
                           const Width *widths, Solution *solution) {
  const Calibration *calibration = quantizer->calibration;
  Arena *arena = calibration->arena;
  double limit = calibration->options->max_error;
  int layer_count = quantizer->layers.count;
  Search search = {.quantizer = quantizer,
                   .baseline = baseline,
                   .arena = arena,
                   .has_own_limit = limit > 0,
                   .limits = NEW_ARRAY(arena, double, baseline->outputs.count),
                   .forbids_collapse = !(limit > 0),
                   .samples = all_samples(arena, calibration),
                   .narrowest = widths,
                   .widths = arena_copy(arena, widths, layer_count * sizeof *widths),
                   .best = {.is_widened = NEW_ARRAY(arena, bool, layer_count)}};
  for (int i = 0; i < baseline->outputs.count; i++)
    search.limits[i] = limit > 0 ? limit : DEFAULT_MAX_ERROR;
  Trial plain;
  if (!run_trial(&search, search.samples, &plain)) return false;
  keep_as_best(&search, &plain);
  bool is_done = isinf(limit) ? plain.has_run || refuse(&search, &plain)
                              : plain.excess <= 1 || search_widths(&search, &plain);
  *solution = search.best;
  return is_done;
}
