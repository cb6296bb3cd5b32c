// Reductions and normalisations along one axis of f32 arrays.
#pragma once

#include "kernels/cpu.h"

// output[outer, inner] = the mean of input[outer, count, inner] over its middle axis. Global
// average pooling has `count = height * width`; a mean over the last axis has `inner = 1`.
void mean_f32(const Cpu *cpu, int64_t outer, int64_t count, int64_t inner, const float *input,
              float *output);

// softmax(beta * input) along each row, or its logarithm. The output may be the input.
typedef struct {
  int64_t rows, columns;
  float beta;
  bool logarithm;
  const float *input;
  float *output;
} SoftmaxF32;

void softmax_f32(const Cpu *cpu, const SoftmaxF32 *softmax);

// (input - mean) / sqrt(variance + epsilon) * scale + offset along each row. The output may be the
// input.
typedef struct {
  int64_t rows, columns;
  float epsilon;
  const float *scale, *offset; // One for each column. Either may be NULL.
  const float *input;
  float *output;
} LayerNormF32;

void layer_norm_f32(const Cpu *cpu, const LayerNormF32 *norm);
