// The part of a conversion's report that docs/quantization.md describes.
#pragma once

#include "driver/json.h"
#include "driver/quantize/search.h"

// `widths` are those that the search began with. Returns a new baseline.
json_t *describe_quantization(const Quantizer *quantizer, const Baseline *baseline,
                              const Width *widths, const Solution *solution);
