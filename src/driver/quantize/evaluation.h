// The evaluations of a search: each makes a variant, runs it, and tells how far it is from the
// limit.
#pragma once

#include "driver/quantize/fidelity.h"
#include "driver/quantize/quantizer.h"

// What the variants of a model are held to.
typedef struct {
  const Quantizer *quantizer;
  const Baseline *baseline;
  bool is_per_channel; // Else the limits are for whole outputs.
  double *limits;      // For each output.
  bool forbids_collapse;
  double caution; // A factor on errors that are partly chance: see `confirm_evaluation`.
} ErrorBudget;

// By --max-error, or else the default one.
ErrorBudget error_budget_for(const Quantizer *quantizer, const Baseline *baseline);
// The error of an output that its limit applies to.
double limited_error(const ErrorBudget *budget, Fidelity fidelity);

typedef struct {
  Arena *arena; // Holds all of it.
  Variant variant;
  Measurement measurement;
  bool has_run;
  Error error; // If it has not.
} Evaluation;

// A variant that fails on a sample, as by an index that rounding has moved, is just a bad one.
// False, with a message, if none can be made.
bool evaluate_variant(const ErrorBudget *budget, const Width *widths, Ints samples,
                      Evaluation *evaluation);
// An error that a few values make up is partly chance, and would differ with kernels that round a
// little differently. It becomes the largest of several runs with jitter (quantizer.h), which end
// early once the excess is beyond `allowed`.
bool confirm_evaluation(const ErrorBudget *budget, const Width *widths, Ints samples,
                        double allowed, Evaluation *evaluation);
// The worst output's error as a multiple of its limit, so that up to 1 passes. Always finite.
double excess_of(const ErrorBudget *budget, const Evaluation *evaluation);
// The excess of a variant that is not needed afterwards.
bool measure_excess(const ErrorBudget *budget, const Width *widths, Ints samples, double *excess);
