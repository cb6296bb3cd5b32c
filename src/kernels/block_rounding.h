// Rounds a matrix of weights to 4 bits, with a scale for each block of a row.
//
// The columns are rounded one after another. Each is first shifted by the errors of those before
// it, so that the errors cancel on typical inputs: GPTQ (Frantar et al., 2022), in the form that
// needs no inverse (LDLQ; Chee et al., 2023). With e = weights - rounded, in that order:
//
//   target[j] = weights[j] + sum over i < j of feedback[j][i] * e[i]
//   loss      = sum over j of importance[j] * (target[j] - rounded[j])^2
//
// Each block gets the scale with the least loss among SCALE_TRIALS near the one that clips
// nothing. Scales are positive and exact in both f16 and bf16: a .tflite file stores the former,
// and XNNPACK rounds them to the latter.
#pragma once

#include "kernels/level.h"

enum { MIN_BLOCK_SIZE = 32, MAX_BLOCK_SIZE = 256, INT4_MIN = -8, INT4_MAX = 7, SCALE_TRIALS = 16 };

// Every multiple of the least scale with at most 8 significant bits is exact in both types.
#define LEAST_BLOCK_SCALE 0x1p-24F
#define LARGEST_BLOCK_SCALE 0x1.fep15F

typedef struct {
  int64_t rows, columns, block_size; // A row has whole blocks.
  int64_t stride;                    // From a row of weights or integers to the next.
  const float *weights;
  float least_factor; // The first scale to try, as a multiple of the one that clips nothing.
  // The columns in the order of rounding, in which those of a block stay together. The next two
  // follow this order.
  const int64_t *order;
  const float *importance;
  const float *feedback; // [columns, columns], or NULL for none.
  int8_t *integers;
  float *scales; // With a stride of `stride / block_size`.
  float *losses; // For each row. Not finite if a weight is not.
} BlockRounding;

static inline float trial_factor(const BlockRounding *rounding, int trial) {
  return rounding->least_factor + (float)trial / 64;
}

size_t block_rounding_scratch(const Cpu *cpu, const BlockRounding *rounding);
void round_in_blocks(const Cpu *cpu, const BlockRounding *rounding, void *scratch);

DECLARE_TUNED(size_t, block_rounding_scratch, const Cpu *cpu, const BlockRounding *rounding);
DECLARE_TUNED(void, round_in_blocks, const Cpu *cpu, const BlockRounding *rounding, void *scratch);
