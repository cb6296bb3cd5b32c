// Normalisation over pixels, for each group of channels.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/level.h"

// activation((input - mean) / sqrt(variance + epsilon) * scale + offset), for an input of [images,
// pixels, groups, group_size], with a mean and a variance for each image and group. The output may
// be the input.
typedef struct {
  int64_t images, pixels, groups, group_size;
  float epsilon;
  const float *scale, *offset; // One for each channel. Either may be NULL.
  Activation activation;
  const float *input;
  float *output;
} GroupNormF32;

DECLARE_TUNED(size_t, group_norm_scratch, const Cpu *cpu, const GroupNormF32 *norm);
DECLARE_TUNED(void, group_norm, const Cpu *cpu, const GroupNormF32 *norm, void *scratch);
