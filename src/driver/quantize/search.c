// The plain variant is tried first, and usually passes. Otherwise:
//
// 1. The ways to widen a layer are ranked (ranking.c).
// 2. An interpolation search finds how many of the best it takes: on a few samples first, and then
//    on all.
// 3. Each of those is undone in turn, and stays so if the limit still holds.
// 4. Layers that have come to compute in float get 16 bits, or else a hybrid kernel, if it does.
//
// On a large model, all steps but the second stop when their share of the work is spent.
#include "driver/quantize/search.h"

#include <math.h>

#include "driver/job.h"
#include "driver/quantize/effort.h"
#include "driver/quantize/ranking.h"

// A variant that is picked for just passing is likely to do a little worse on other inputs, so the
// search aims at this share of the limit. An error that is partly chance counts for more.
static const double AIM = 0.9, CAUTION = 1.3;
// It is content with this share of its aim.
static const double CLOSE_ENOUGH = 0.8;
enum { MIN_RANKING_EVALUATIONS = 10, MIN_CHEAPENING_EVALUATIONS = 3 };

typedef struct {
  ErrorBudget budget;
  const Calibration *calibration;
  Effort effort;
  Ints samples, probes;
  double aim, least_excess;
  Ints candidates; // The layers that the plain variant quantizes.
  Widenings widenings;
  Width *widths;   // Of the latest evaluation.
  Evaluation best; // On all samples.
} Search;

static void keep_as_best(Search *search, const Evaluation *evaluation) {
  arena_destroy(search->best.arena);
  search->best = *evaluation;
}

// Tries the widths on all samples, and keeps the variant if its excess is at most `allowed`.
static bool try_as_best(Search *search, double allowed, double *excess) {
  Evaluation evaluation;
  if (!evaluate_variant(&search->budget, search->widths, search->samples, &evaluation) ||
      !confirm_evaluation(&search->budget, search->widths, search->samples, allowed, &evaluation))
    return false;
  *excess = excess_of(&search->budget, &evaluation);
  if (*excess <= allowed)
    keep_as_best(search, &evaluation);
  else
    arena_destroy(evaluation.arena);
  return true;
}

// The evaluation has all layers in float, or else has not run.
static bool refuse(const Search *search, const Evaluation *evaluation) {
  if (!evaluation->has_run) return job_error(&evaluation->error) == TRESTLE_OK;
  const ErrorBudget *budget = &search->budget;
  const Fidelity *outputs = evaluation->measurement.outputs;
  int worst = 0;
  for (int i = 1; i < budget->baseline->outputs.count; i++)
    if (limited_error(budget, outputs[i]) > limited_error(budget, outputs[worst])) worst = i;
  const char *io_type = integer_io_type(search->calibration->options);
  job_fail(TRESTLE_FAILED,
           "%s: the error of the output '%s' is %.2g even with all layers in float%s%s, and "
           "nothing is written; --max-error sets another limit, or none",
           search->calibration->path, budget->baseline->outputs.items[worst].name,
           limited_error(budget, outputs[worst]), io_type ? ", from --io-type " : "",
           io_type ? io_type : "");
  return false;
}

// Integer inputs and outputs leave an error that no layer can mend. So does an output that is mere
// rounding noise in float, which the default limit makes allowance for.
static bool measure_least_excess(Search *search) {
  ErrorBudget *budget = &search->budget;
  bool has_integer_io = integer_io_type(search->calibration->options);
  Evaluation evaluation;
  if (!evaluate_variant(budget, all_float(budget->quantizer, search->calibration->arena),
                        has_integer_io ? search->samples : search->probes, &evaluation))
    return false;
  for (int i = 0; i < budget->baseline->outputs.count; i++) {
    Fidelity least = evaluation.measurement.outputs[i];
    if (least.collapsed_channels) budget->forbids_collapse = false;
    if (!has_integer_io && !budget->is_per_channel && isfinite(least.error))
      budget->limits[i] = fmax(budget->limits[i], 2 * least.error);
  }
  search->least_excess = excess_of(budget, &evaluation);
  if (!evaluation.has_run || (has_integer_io && search->least_excess > 1))
    return refuse(search, &evaluation);
  search->aim = fmin(fmax(AIM, (1 + search->least_excess) / 2), 1);
  arena_destroy(evaluation.arena);
  return true;
}

static void take_widenings(Search *search, int count) {
  FOR_EACH(layer, search->candidates) search->widths[layer] = NARROW;
  FOR_EACH(widening, SUBLIST(search->widenings, 0, count))
    search->widths[widening.layer] = widening.to;
}

// A number of widenings, and the excess that they leave.
typedef struct {
  int count;
  double excess;
} Bound;

// Strictly between the bounds: where their harms say that the excess reaches the aim.
static int interpolate(const Search *search, Bound failing, Bound passing) {
  const Widening *widenings = search->widenings.items;
  double harm = 0;
  for (int i = failing.count; i < passing.count; i++) harm += widenings[i].harm;
  double target = search->aim * (1 + CLOSE_ENOUGH) / 2;
  double wanted = harm * (pow(failing.excess, 2) - pow(target, 2)) /
                  (pow(failing.excess, 2) - pow(passing.excess, 2));
  int count = failing.count;
  do wanted -= widenings[count++].harm;
  while (wanted > 0 && count < passing.count - 1);
  return count;
}

// Narrows the bounds down. `first` is the count to try first, or 0. Estimates can be far off, so
// every third evaluation bisects instead.
static bool find_count(Search *search, bool is_final, Bound failing, int first, Bound *passing) {
  int total = 3 * (int)ceil(log2(passing->count + 2));
  for (int done = 0; passing->count - failing.count > 1; done++) {
    Bound tried = {first && !done  ? first
                   : done % 3 == 2 ? (failing.count + passing->count) / 2
                                   : interpolate(search, failing, *passing),
                   0};
    // The probes have met the aim there, so that the limit itself will do.
    double allowed = first && !done ? 1 : search->aim;
    take_widenings(search, tried.count);
    if (is_final ? !try_as_best(search, allowed, &tried.excess)
                 : !measure_excess(&search->budget, search->widths, search->probes, &tried.excess))
      return false;
    *(tried.excess <= allowed ? passing : &failing) = tried;
    show_progress(search->calibration->options, "widening layers", min_int(done + 1, total - 1),
                  total);
    if (tried.excess <= allowed && tried.excess >= CLOSE_ENOUGH * search->aim) break;
  }
  show_progress(search->calibration->options, "widening layers", total, total);
  return true;
}

static bool widen(Search *search, int *count) {
  Bound plain = {0, excess_of(&search->budget, &search->best)};
  Bound all = {search->widenings.count, fmin(search->least_excess, search->aim)};
  Bound probed = all, enough = all;
  if (search->probes.count < search->samples.count && !find_count(search, false, plain, 0, &probed))
    return false;
  if (!find_count(search, true, plain, probed.count < all.count ? probed.count : 0, &enough))
    return false;
  take_widenings(search, *count = enough.count);
  if (enough.count < all.count) return true;
  double excess;
  return try_as_best(search, INFINITY, &excess) && (excess <= 1 || refuse(search, &search->best));
}

static bool prune(Search *search, Widenings taken) {
  int evaluations =
      (int)min_int(affordable_evaluations(search->effort, search->samples), taken.count);
  for (int done = 0; done < evaluations; done++) {
    Widening widening = taken.items[taken.count - 1 - done];
    Width *width = &search->widths[widening.layer];
    double excess;
    if (*width == widening.to) {
      *width = widening.from;
      if (!try_as_best(search, search->aim, &excess)) return false;
      if (excess > search->aim) *width = widening.to;
    }
    show_progress(search->calibration->options, "narrowing layers", done + 1, evaluations);
  }
  return true;
}

// Gives that width to as many of the layers with float activations as the limit allows: to all at
// once, or else to each half of them, and so on.
static bool cheapen(Search *search, Width width) {
  const Quantizer *quantizer = search->budget.quantizer;
  Arena *arena = search->calibration->arena;
  Ints layers = {0};
  FOR_EACH(layer, search->candidates)
    if (search->widths[layer] == WIDE_ACTIVATIONS && has_width(quantizer, (int)layer, width))
      vec_push(arena, &layers, layer);
  Vec(Ints) runs = {0};
  if (layers.count) vec_push(arena, &runs, layers);
  int64_t evaluations =
      max_int(affordable_evaluations(search->effort, search->samples), MIN_CHEAPENING_EVALUATIONS);
  double allowed = fmax(search->aim, excess_of(&search->budget, &search->best)), excess;
  for (int done = 0; done < min_int(runs.count, evaluations); done++) {
    Ints run = runs.items[done];
    FOR_EACH(layer, run) search->widths[layer] = width;
    if (!try_as_best(search, allowed, &excess)) return false;
    if (excess <= allowed) continue;
    FOR_EACH(layer, run) search->widths[layer] = WIDE_ACTIVATIONS;
    if (run.count == 1) continue;
    vec_push(arena, &runs, SUBLIST(run, 0, run.count / 2));
    vec_push(arena, &runs, SUBLIST(run, run.count / 2, run.count - run.count / 2));
  }
  return true;
}

// The excess with each layer at its middle width, and no weights in float that need not be.
static bool measure_middle(Search *search, Width preferred, double *excess) {
  const Quantizer *quantizer = search->budget.quantizer;
  FOR_EACH(layer, search->candidates)
    search->widths[layer] = is_table(quantizer->layers.items[layer])
                                ? NARROW
                                : middle_width(quantizer, (int)layer, preferred);
  return measure_excess(&search->budget, search->widths, search->probes, excess);
}

// An 8-bit model stays one of integers, unless float activations do clearly better than 16 bits.
static bool choose_middle(Search *search, Ranking *ranking) {
  static const double CLEARLY_BETTER = 0.8;
  const Quantizer *quantizer = search->budget.quantizer;
  const trestle_options *options = search->calibration->options;
  ranking->middle = is_mode(options, "int8") ? WIDE_INTEGERS : WIDE_ACTIVATIONS;
  ranking->middle_excess = -1;
  if (!has_integer_activations(options) || quantizer->is_for_microcontrollers) return true;
  if (!measure_middle(search, ranking->middle, &ranking->middle_excess)) return false;
  if (ranking->middle != WIDE_INTEGERS || ranking->middle_excess <= CLOSE_ENOUGH * search->aim)
    return true;
  double with_floats;
  if (!measure_middle(search, WIDE_ACTIVATIONS, &with_floats)) return false;
  if (with_floats < CLEARLY_BETTER * ranking->middle_excess)
    ranking->middle = WIDE_ACTIVATIONS, ranking->middle_excess = with_floats;
  return true;
}

static bool has_collapse(const Search *search) {
  for (int i = 0; i < search->budget.baseline->outputs.count; i++)
    if (search->best.measurement.outputs[i].collapsed_channels) return true;
  return false;
}

// Begins with the plain variant as the best.
static bool search_widths(Search *search, const Width *narrowest, bool *is_widened) {
  const Quantizer *quantizer = search->budget.quantizer;
  Arena *arena = search->calibration->arena;
  search->effort = estimate_effort(quantizer);
  // It takes many values to tell that a channel has few left.
  search->probes = search->budget.forbids_collapse && has_collapse(search)
                       ? search->samples
                       : choose_probes(quantizer, search->budget.baseline, search->effort,
                                       search->best.measurement.worst_sample);
  if (!measure_least_excess(search)) return false;
  if (excess_of(&search->budget, &search->best) <= 1) return true;
  if (search->least_excess * CAUTION < search->aim) search->budget.caution = CAUTION;

  Precision *plain =
      arena_copy(arena, search->best.variant.precisions, quantizer->layers.count * sizeof *plain);
  for (int i = 0; i < quantizer->layers.count; i++)
    if (narrowest[i] == NARROW && plain[i] != UNQUANTIZED && quantizer->leaders[i] == i)
      vec_push(arena, &search->candidates, i);
  Ranking ranking = {.budget = &search->budget,
                     .candidates = search->candidates,
                     .samples = search->probes,
                     .least_excess = search->least_excess,
                     .most_evaluations =
                         (int)max_int(affordable_evaluations(search->effort, search->probes),
                                      MIN_RANKING_EVALUATIONS),
                     .aim = search->aim};
  search->widths = all_float(quantizer, arena);
  int count;
  if (!choose_middle(search, &ranking) || !rank_widenings(&ranking, &search->widenings) ||
      !widen(search, &count) || !prune(search, SUBLIST(search->widenings, 0, count)))
    return false;
  if (!quantizer->is_for_microcontrollers &&
      (!cheapen(search, WIDE_INTEGERS) || !cheapen(search, DYNAMIC_RANGE)))
    return false;
  FOR_EACH(layer, search->candidates)
    is_widened[layer] =
        search->widths[layer] != NARROW && search->best.variant.precisions[layer] != plain[layer];
  return true;
}

bool quantize_within_limit(const Quantizer *quantizer, const Baseline *baseline,
                           const Width *widths, Solution *solution) {
  const Calibration *calibration = quantizer->calibration;
  Search search = {.budget = error_budget_for(quantizer, baseline),
                   .calibration = calibration,
                   .samples = all_samples(calibration->arena, calibration)};
  bool *is_widened = NEW_ARRAY(calibration->arena, bool, quantizer->layers.count);
  if (!evaluate_variant(&search.budget, widths, search.samples, &search.best) ||
      !confirm_evaluation(&search.budget, widths, search.samples, 1, &search.best))
    return false;
  bool is_done = true;
  if (isinf(calibration->options->max_error)) {
    is_done = search.best.has_run || refuse(&search, &search.best);
  } else if (excess_of(&search.budget, &search.best) > 1) {
    is_done = search_widths(&search, widths, is_widened);
  }
  *solution = (Solution){search.best.variant, search.best.measurement, is_widened};
  return is_done;
}
