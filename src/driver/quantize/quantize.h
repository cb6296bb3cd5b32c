// `convert --quantize`: the step after a model has become a float .tflite file.
#pragma once

#include "driver/json.h"
#include "driver/verify/recording.h"

// What the report gives for an infinite error, as JSON has no infinity.
#define INFINITE_ERROR 1e308

typedef struct {
  Str content;
  int64_t op_count;
  json_t *report; // As docs/quantization.md describes. The arena owns a baseline.
} Quantized;

// Refuses options that do not go together, before any work is done.
trestle_status check_quantization_options(const trestle_options *options, const char *format);
// Without calibration samples, the result is measured on the inputs of `recording`, if there are
// any.
trestle_status quantize_model(Arena *arena, const char *path, Str content,
                              const trestle_options *options, const Recording *recording,
                              Quantized *result);
