// Finds few layers to keep wider, so that the error stays within its limit.
#pragma once

#include "driver/quantize/fidelity.h"
#include "driver/quantize/quantizer.h"

typedef struct {
  Variant variant;
  Measurement measurement; // On all samples.
  bool *is_widened;        // For each layer: whether the search has changed it.
} Solution;

// `widths` are the narrowest that the layers may have. False after it has left a message.
bool quantize_within_limit(const Quantizer *quantizer, const Baseline *baseline,
                           const Width *widths, Solution *solution);
