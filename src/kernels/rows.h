// Reductions and normalisations along one axis of f32 arrays.
#pragma once

#include "kernels/level.h"

typedef enum { REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX, REDUCE_MIN } ReduceKind;

// output[outer, inner] from input[outer, count, inner], whose middle axis is not empty. Global
// average pooling has `count = height * width`; a mean over the last axis has `inner = 1`. An
// extreme is NaN if any element is.
typedef struct {
  ReduceKind kind;
  int64_t outer, count, inner;
  const float *input;
  float *output;
} ReduceF32;

DECLARE_TUNED(void, reduce, const Cpu *cpu, const ReduceF32 *reduce);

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
  const float *scale, *offset; // One for each column. Either may be NULL.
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
