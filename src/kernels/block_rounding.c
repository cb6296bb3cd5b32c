// The reference kernel, which takes one row and one scale at a time.
#include "kernels/block_rounding.h"

#include <math.h>

#include "base/floats.h"

typedef struct {
  const BlockRounding *rounding;
  int64_t row;
  float *errors; // In the order of rounding.
} Row;

static float weight_at(const Row *row, int64_t position) {
  const BlockRounding *rounding = row->rounding;
  return rounding->weights[row->row * rounding->stride + rounding->order[position]];
}

// With the feedback of the columns before `known`.
static float target_at(const Row *row, int64_t position, int64_t known) {
  const BlockRounding *rounding = row->rounding;
  float target = weight_at(row, position);
  for (int64_t i = 0; rounding->feedback && i < known; i++)
    target += rounding->feedback[position * rounding->columns + i] * row->errors[i];
  return target;
}

static float nearest_scale(float scale) {
  scale = fminf(fmaxf(scale, LEAST_BLOCK_SCALE), LARGEST_BLOCK_SCALE);
  scale = rintf(scale / LEAST_BLOCK_SCALE) * LEAST_BLOCK_SCALE;
  return (float)float_from_bits(DT_BF16, float_to_bits(DT_BF16, scale));
}

static float round_block(const Row *row, int64_t start, float scale) {
  const BlockRounding *rounding = row->rounding;
  float loss = 0;
  for (int64_t i = start; i < start + rounding->block_size; i++) {
    float target = target_at(row, i, i);
    float whole = fminf(fmaxf(rintf(target / scale), INT4_MIN), INT4_MAX);
    loss += rounding->importance[i] * (target - whole * scale) * (target - whole * scale);
    row->errors[i] = weight_at(row, i) - whole * scale;
    rounding->integers[row->row * rounding->stride + rounding->order[i]] = (int8_t)whole;
  }
  return loss;
}

static float best_scale(const Row *row, int64_t start) {
  float unclipped = 0, best = LEAST_BLOCK_SCALE, least_loss = INFINITY;
  for (int64_t i = start; i < start + row->rounding->block_size; i++) {
    float target = target_at(row, i, start);
    unclipped = fmaxf(unclipped, fmaxf(target / INT4_MAX, target / INT4_MIN));
  }
  for (int trial = 0; trial < SCALE_TRIALS; trial++) {
    float scale = nearest_scale(unclipped * trial_factor(row->rounding, trial));
    float loss = round_block(row, start, scale);
    if (loss < least_loss) least_loss = loss, best = scale;
  }
  return best;
}

size_t block_rounding_scratch(const Cpu *cpu, const BlockRounding *rounding) {
  return is_tuned(cpu) ? TUNED(cpu, block_rounding_scratch)(cpu, rounding)
                       : (size_t)rounding->columns * sizeof(float);
}

void round_in_blocks(const Cpu *cpu, const BlockRounding *rounding, void *scratch) {
  if (is_tuned(cpu)) {
    TUNED(cpu, round_in_blocks)(cpu, rounding, scratch);
    return;
  }
  for (Row row = {rounding, 0, scratch}; row.row < rounding->rows; row.row++) {
    rounding->losses[row.row] = 0;
    for (int64_t start = 0; start < rounding->columns; start += rounding->block_size) {
      float scale = best_scale(&row, start);
      rounding
          ->scales[(row.row * rounding->stride + rounding->order[start]) / rounding->block_size] =
          scale;
      rounding->losses[row.row] += round_block(&row, start, scale);
    }
  }
}
