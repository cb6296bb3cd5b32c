// Chooses the matrices that keep 8 bits. Each costs speed, as decoding is bound by memory.
//
// 1. Those that 4 bits cannot hold, and a few that are small for the error that they make.
// 2. If the model is then over its limit, the matrices are ranked by harm per weight, which is
//    measured with one run of them at a time in 4 bits. A bisection finds how many it takes.
// 3. If even all in 8 bits are not enough, the search of the other modes takes over (search.h).
#include "driver/quantize/matrices/int4.h"

#include <math.h>
#include <stdlib.h>

#include "driver/job.h"
#include "driver/quantize/effort.h"
#include "driver/quantize/evaluation.h"
#include "driver/quantize/matrices/matrices.h"

// Rounding to 4 bits loses about 0.1. Far more means that the scales' range is too small.
static const double MOST_ERROR = 0.25;
// A matrix is worth 8 bits if its harm per weight is this many times the model's, as long as all
// such have at most this share of the weights.
static const double WORTHWHILE = 4;
static const double SHARE_OF_WORTHWHILE = 0.05;
static const double AIM = 0.9; // As a share of the limit, since other inputs may do a little worse.
enum { MIN_RANKING_EVALUATIONS = 8, MIN_BISECTIONS = 5 };

typedef struct {
  WeightMatrix *matrix;
  double harm;
  int position; // Decides between equals.
} Candidate;
typedef Vec(Candidate) Candidates;

static double size_of(Candidate candidate) {
  return (double)dense_count(candidate.matrix->weights);
}

static int by_falling_harm_per_weight(const void *a, const void *b) {
  const Candidate *first = a, *second = b;
  double difference = second->harm / size_of(*second) - first->harm / size_of(*first);
  return difference != 0 ? (difference > 0) - (difference < 0) : first->position - second->position;
}

static void rank(Candidates candidates) {
  if (candidates.count)
    qsort(candidates.items, (size_t)candidates.count, sizeof(Candidate),
          by_falling_harm_per_weight);
}

// The matrices that have 4 bits, in the model's order. The harm is each one's own squared error.
static Candidates narrow_matrices(Arena *arena, const MatrixSet *weights) {
  Candidates candidates = {0};
  FOR_EACH(matrix, weights->matrices)
    if (!matrix->is_wide)
      vec_push(arena, &candidates, (Candidate){matrix, pow(matrix->error, 2), candidates.count});
  return candidates;
}

static void widen_obvious_matrices(Arena *arena, const MatrixSet *weights) {
  FOR_EACH(matrix, weights->matrices) matrix->is_wide = !(matrix->error <= MOST_ERROR);
  Candidates candidates = narrow_matrices(arena, weights);
  double harm = 0, size = 0, widened = 0;
  FOR_EACH(candidate, candidates) harm += candidate.harm, size += size_of(candidate);
  rank(candidates);
  FOR_EACH(candidate, candidates) {
    widened += size_of(candidate);
    if (widened > SHARE_OF_WORTHWHILE * size ||
        candidate.harm / size_of(candidate) <= WORTHWHILE * harm / size)
      break;
    candidate.matrix->is_wide = true;
  }
}

typedef struct {
  ErrorBudget budget;
  const Calibration *calibration;
  const Width *widths;
  Ints samples, probes;
  int evaluations; // That ranking can afford, and the bisection too.
  Candidates candidates;
  Evaluation best;
} Search;

// Those from `first` up to `end` get 4 bits, and the others 8.
static void narrow_only(const Search *search, int first, int end) {
  for (int i = 0; i < search->candidates.count; i++)
    search->candidates.items[i].matrix->is_wide = i < first || i >= end;
}

// Keeps the variant as the best if its excess is at most `allowed`.
static bool try_as_best(Search *search, double allowed, bool *is_kept) {
  Evaluation evaluation;
  if (!evaluate_variant(&search->budget, search->widths, search->samples, &evaluation))
    return false;
  *is_kept = excess_of(&search->budget, &evaluation) <= allowed;
  arena_destroy(*is_kept ? search->best.arena : evaluation.arena);
  if (*is_kept) search->best = evaluation;
  return true;
}

// Within a run of matrices, the harm that is measured is shared out by their own errors.
static bool measure_harms(Search *search) {
  Candidates all = search->candidates;
  int runs = (int)min_int(all.count, max_int(search->evaluations, MIN_RANKING_EVALUATIONS));
  double least = excess_of(&search->budget, &search->best), excess;
  if (search->probes.count < search->samples.count &&
      !measure_excess(&search->budget, search->widths, search->probes, &least))
    return false;
  for (int64_t run = 0; run < runs; run++) {
    int first = (int)(run * all.count / runs), end = (int)((run + 1) * all.count / runs);
    narrow_only(search, first, end);
    if (!measure_excess(&search->budget, search->widths, search->probes, &excess)) return false;
    double own = 0, measured = fmax(excess * excess - least * least, 0);
    for (int i = first; i < end; i++) own += all.items[i].harm;
    for (int i = first; own > 0 && i < end; i++) all.items[i].harm *= measured / own;
    show_progress(search->calibration->options, "ranking layers", run + 1, runs);
  }
  return true;
}

// Begins with the variant that has all candidates in 8 bits as the best.
static bool bisect(Search *search) {
  int failing = 0, passing = search->candidates.count;
  int total = (int)fmin(ceil(log2(passing)), fmax(search->evaluations, MIN_BISECTIONS));
  double aim = fmax(AIM, (1 + excess_of(&search->budget, &search->best)) / 2);
  for (int done = 0; done < total; done++) {
    int count = (failing + passing) / 2;
    bool is_kept = false;
    narrow_only(search, count, search->candidates.count);
    if (count > failing && !try_as_best(search, aim, &is_kept)) return false;
    *(is_kept ? &passing : &failing) = count;
    show_progress(search->calibration->options, "widening layers", done + 1, total);
  }
  narrow_only(search, passing, search->candidates.count);
  return true;
}

// If no variant is within the limit, it leaves all matrices wide and `is_met` false.
static bool search_matrices(Search *search, bool *is_met) {
  const Quantizer *quantizer = search->budget.quantizer;
  if (!try_as_best(search, INFINITY, is_met)) return false;
  *is_met = search->best.has_run && (isinf(search->calibration->options->max_error) ||
                                     excess_of(&search->budget, &search->best) <= 1);
  if (*is_met) return true;
  Effort effort = estimate_effort(quantizer);
  search->probes = choose_probes(quantizer, search->budget.baseline, effort,
                                 search->best.measurement.worst_sample);
  search->evaluations = affordable_evaluations(effort, search->probes);
  narrow_only(search, 0, 0);
  if (!try_as_best(search, 1, is_met)) return false;
  if (!*is_met) return true;
  if (!measure_harms(search)) return false;
  rank(search->candidates);
  return bisect(search);
}

static void describe_layers(const MatrixSet *weights, Quantizer *quantizer, Solution *solution) {
  for (int i = 0; i < weights->layers.count; i++) {
    const WeightMatrix *matrix = map_get(&weights->by_layer, weights->layers.items[i]);
    if (matrix && matrix->is_wide && quantizer->leaders[i] == i) solution->is_widened[i] = true;
    if (matrix && !matrix->is_wide) quantizer->plans[i].weights_error = matrix->error;
  }
}

static bool start_cpu(const Calibration *calibration, Cpu *cpu) {
  int64_t threads = calibration->options->threads;
  Error error;
  if (cpu_choose_level(cpu, &error))
    cpu->pool = thread_pool_create(calibration->arena,
                                   threads ? (int)min_int(threads, MAX_THREADS) : processor_count(),
                                   &error);
  return cpu->pool || job_error(&error) == TRESTLE_OK;
}

bool quantize_to_int4(Calibration *calibration, Op *module, Width *widths, Quantizer *quantizer,
                      Baseline *baseline, Solution *solution) {
  Arena *arena = calibration->arena;
  const trestle_options *options = calibration->options;
  Cpu cpu = {0};
  if (!start_cpu(calibration, &cpu)) return false;
  Ops layers = layers_of(arena, module);
  MatrixSet *weights = calibrate_and_balance(calibration, &cpu, layers, widths);
  if (!weights) return false;
  *baseline = make_baseline(calibration);
  round_matrices(&cpu, weights, options);
  widen_obvious_matrices(arena, weights);

  if (!prepare_quantizer(quantizer, calibration, module, widths, weights)) return false;
  Search search = {.budget = error_budget_for(quantizer, baseline),
                   .calibration = calibration,
                   .widths = widths,
                   .samples = all_samples(arena, calibration),
                   .candidates = narrow_matrices(arena, weights)};
  bool is_met;
  if (!search_matrices(&search, &is_met)) return false;
  *solution = (Solution){search.best.variant, search.best.measurement,
                         NEW_ARRAY(arena, bool, layers.count)};
  if (!is_met && !(prepare_quantizer(quantizer, calibration, module, widths, NULL) &&
                   quantize_within_limit(quantizer, baseline, widths, solution)))
    return false;
  describe_layers(weights, quantizer, solution);
  return true;
}
