// Chooses the range of an activation from its values and from what uses it.
#pragma once

#include "passes/quantize/distribution.h"

// The histogram loses what the value's users cannot tell apart.
Range least_error_range_of(const Value *value, Histogram *histogram);
// With 16 bits there are steps to spare, so they leave room for what the samples have not shown.
static inline Range with_headroom(Range seen) { return (Range){2 * seen.min, 2 * seen.max}; }
// An activation that was always 0 gets the range of the largest that it is computed from, since
// kernels limit the ratios of their scales. `ranges` has one for each activation.
void widen_dead_ranges(Values activations, const PtrMap *positions, Range *ranges);
