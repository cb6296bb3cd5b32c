// `--quantize int4`: weights in blocks of 4 bits where they can be, and else as `dynamic` has them.
#pragma once

#include "driver/quantize/search.h"

// Calibrates and quantizes the module. Layers that `widths` keep in float are left alone. False
// after it has left a message.
bool quantize_to_int4(Calibration *calibration, Op *module, Width *widths, Quantizer *quantizer,
                      Baseline *baseline, Solution *solution);
