#include "driver/quantize/evaluation.h"

#include <math.h>

#include "driver/job.h"

// One layer of 4 bits already loses about 0.1.
static const double DEFAULT_LIMIT = 0.1, INT4_LIMIT = 0.25;
static const double MOST_EXCESS = 1e3, NOTABLE_ERROR = 0.01;
enum { MANY_VALUES = 30, REPEATS = 3 };

ErrorBudget error_budget_for(const Quantizer *quantizer, const Baseline *baseline) {
  double limit = quantizer->calibration->options->max_error;
  double *limits = NEW_ARRAY(quantizer->calibration->arena, double, baseline->outputs.count);
  double usual = is_mode(quantizer->calibration->options, "int4") ? INT4_LIMIT : DEFAULT_LIMIT;
  for (int i = 0; i < baseline->outputs.count; i++) limits[i] = limit > 0 ? limit : usual;
  return (ErrorBudget){quantizer, baseline, limit > 0, limits, limit == 0, 1};
}

double limited_error(const ErrorBudget *budget, Fidelity fidelity) {
  return budget->is_per_channel ? fidelity.worst_error : fidelity.error;
}

static bool run_variant(const ErrorBudget *budget, const Width *widths, int jitter, Ints samples,
                        Evaluation *evaluation) {
  *evaluation = (Evaluation){.arena = arena_create(budget->quantizer->calibration->arena)};
  if (!make_variant(budget->quantizer, evaluation->arena, widths, jitter, &evaluation->variant))
    return false;
  evaluation->has_run = !samples.count || measure_fidelity(budget->baseline, evaluation->arena,
                                                           evaluation->variant.with_float_ports,
                                                           samples, &evaluation->measurement);
  if (!evaluation->has_run) job_take_error(&evaluation->error);
  limits_check();
  return true;
}

bool evaluate_variant(const ErrorBudget *budget, const Width *widths, Ints samples,
                      Evaluation *evaluation) {
  return run_variant(budget, widths, 0, samples, evaluation);
}

static bool is_noisy(Fidelity fidelity) {
  return fidelity.error > NOTABLE_ERROR && fidelity.effective_count < MANY_VALUES;
}

static bool has_noisy_error(const ErrorBudget *budget, const Evaluation *evaluation) {
  for (int i = 0; evaluation->has_run && i < budget->baseline->outputs.count; i++)
    if (is_noisy(evaluation->measurement.outputs[i])) return true;
  return false;
}

bool confirm_evaluation(const ErrorBudget *budget, const Width *widths, Ints samples,
                        double allowed, Evaluation *evaluation) {
  Fidelity *outputs = evaluation->measurement.outputs;
  int count = budget->baseline->outputs.count;
  bool is_in_doubt = has_noisy_error(budget, evaluation);
  for (int jitter = 1; is_in_doubt && jitter <= REPEATS && excess_of(budget, evaluation) <= allowed;
       jitter++) {
    Evaluation repeat;
    if (!run_variant(budget, widths, jitter, samples, &repeat)) return false;
    for (int i = 0; repeat.has_run && i < count; i++) {
      if (is_noisy(outputs[i]) && repeat.measurement.outputs[i].error > outputs[i].error)
        outputs[i] = repeat.measurement.outputs[i];
    }
    arena_destroy(repeat.arena);
  }
  return true;
}

double excess_of(const ErrorBudget *budget, const Evaluation *evaluation) {
  if (!evaluation->has_run) return MOST_EXCESS;
  double excess = 0;
  for (int i = 0; i < budget->baseline->outputs.count; i++) {
    Fidelity fidelity = evaluation->measurement.outputs[i];
    excess = fmax(excess, (is_noisy(fidelity) ? budget->caution : 1) *
                              limited_error(budget, fidelity) / budget->limits[i]);
    if (budget->forbids_collapse && fidelity.collapsed_channels)
      excess = fmax(excess, 1 + fidelity.collapsed_error);
  }
  return fmin(excess, MOST_EXCESS);
}

bool measure_excess(const ErrorBudget *budget, const Width *widths, Ints samples, double *excess) {
  Evaluation evaluation;
  if (!evaluate_variant(budget, widths, samples, &evaluation)) return false;
  *excess = excess_of(budget, &evaluation);
  arena_destroy(evaluation.arena);
  return true;
}
