#include "api/quantize/trial.h"

#include <math.h>

#include "api/status.h"

static const double DEFAULT_LIMIT = 0.1, MOST_EXCESS = 1e3;

ErrorBudget error_budget_for(const Quantizer *quantizer, const Baseline *baseline) {
  double limit = quantizer->calibration->options->max_error;
  double *limits = NEW_ARRAY(quantizer->calibration->arena, double, baseline->outputs.count);
  for (int i = 0; i < baseline->outputs.count; i++) limits[i] = limit > 0 ? limit : DEFAULT_LIMIT;
  return (ErrorBudget){quantizer, baseline, limit > 0, limits, limit == 0};
}

double limited_error(const ErrorBudget *budget, Fidelity fidelity) {
  return budget->is_per_channel ? fidelity.worst_error : fidelity.error;
}

bool try_variant(const ErrorBudget *budget, const Width *widths, Ints samples,
                 VariantTrial *trial) {
  *trial = (VariantTrial){.arena = arena_create(budget->quantizer->calibration->arena)};
  if (!make_variant(budget->quantizer, trial->arena, widths, &trial->variant)) return false;
  trial->has_run = !samples.count ||
                   measure_fidelity(budget->baseline, trial->arena, trial->variant.with_float_ports,
                                    samples, &trial->measurement);
  if (!trial->has_run) api_take_error(&trial->error);
  limits_check();
  return true;
}

double excess_of(const ErrorBudget *budget, const VariantTrial *trial) {
  if (!trial->has_run) return MOST_EXCESS;
  double excess = 0;
  for (int i = 0; i < budget->baseline->outputs.count; i++) {
    Fidelity fidelity = trial->measurement.outputs[i];
    excess = fmax(excess, limited_error(budget, fidelity) / budget->limits[i]);
    if (budget->forbids_collapse && fidelity.collapsed_channels)
      excess = fmax(excess, 1 + fidelity.collapsed_error);
  }
  return fmin(excess, MOST_EXCESS);
}

bool measure_excess(const ErrorBudget *budget, const Width *widths, Ints samples, double *excess) {
  VariantTrial trial;
  if (!try_variant(budget, widths, samples, &trial)) return false;
  *excess = excess_of(budget, &trial);
  arena_destroy(trial.arena);
  return true;
}
