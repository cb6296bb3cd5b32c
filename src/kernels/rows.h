// Normalisations and summaries along one axis of f32 arrays.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/level.h"

// The softmax along each row, or its logarithm. The output may be the input.
typedef struct {
  int64_t rows, columns;
  bool logarithm;
  const float *input;
  float *output;
} SoftmaxF32;

DECLARE_TUNED(void, softmax, const Cpu *cpu, const SoftmaxF32 *softmax);

// (input - mean) / sqrt(variance + epsilon) * scale + offset along each row. The output may be the
// input.
typedef struct {
  int64_t rows, columns;
  float epsilon;
  bool is_rms;                 // The mean is taken as 0.
  const float *scale, *offset; // One for each column. Either may be NULL.
  Activation activation;       // Of the result.
  const float *input;
  float *output;
} LayerNormF32;

DECLARE_TUNED(void, layer_norm, const Cpu *cpu, const LayerNormF32 *norm);

// The output has three rows: the least and the largest of each column and 0, and the sums. A NaN
// shows only in the sums.
typedef struct {
  int64_t rows, columns;
  const float *input;
  float *output;
} SummaryF32;

DECLARE_TUNED(void, summary, const Cpu *cpu, const SummaryF32 *summary);
