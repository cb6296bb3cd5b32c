// How much work the search may spend on a model.
//
// Work is estimated from shapes, in about nanoseconds, and never measured: the file that comes out
// must not depend on how busy the machine is.
#pragma once

#include "driver/quantize/fidelity.h"
#include "driver/quantize/quantizer.h"

typedef struct {
  double per_variant, per_sample;
  double allowed; // For the evaluations that only make the result smaller.
} Effort;

Effort estimate_effort(const Quantizer *quantizer);
// How many evaluations on those samples half of the allowed work pays for.
static inline int affordable_evaluations(Effort effort, Ints samples) {
  return (int)(effort.allowed / 2 / (effort.per_variant + effort.per_sample * samples.count));
}
// A few samples that stand for all in most evaluations, among them `worst`. All, if that costs
// little or if a call depends on those before it.
Ints choose_probes(const Quantizer *quantizer, const Baseline *baseline, Effort effort, int worst);
