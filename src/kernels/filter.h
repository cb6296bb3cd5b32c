// The weights of a convolution or a matrix product, packed once into the order that kernels read.
//
// The packing depends on the instruction set and the source alone, not on the input or the threads.
#pragma once

#include "kernels/level.h"

// Output channel `o` belongs to group `o / (outputs / groups)`, and reads that group's `inputs`
// channels. A depthwise filter has `inputs = 1` and a group for each input channel, so TensorFlow's
// [H, W, C, M] is [H, W, 1, C * M]. A matrix [K, N] is [1, 1, K, N].
typedef struct {
  int64_t height, width;
  int64_t inputs;  // Of one group.
  int64_t outputs; // Of all groups.
  int64_t groups;  // At least 1.
} FilterShape;

// The Winograd forms take 2.25 and 4 times fewer multiplications for 1.8 and 4 times the memory.
// They serve the convolutions that `conv_f32_best_form` gives them for, at any size of input.
// With FILTER_BF16, which serves likewise, the weights and the input are rounded to that type.
// FILTER_F16 rounds the weights alone. Neither is for a depthwise or a transposed convolution.
// FILTER_BY_COLUMNS is for few outputs, and serves as the Winograd forms do: each column of taps
// has lanes of its own, whose sums are added up afterwards.
typedef enum {
  FILTER_BY_COLUMNS = -2,
  FILTER_F16,
  FILTER_DIRECT,
  FILTER_BF16,
  FILTER_WINOGRAD_2,
  FILTER_WINOGRAD_4 = 4,
} FilterForm;

static inline bool is_winograd(FilterForm form) { return form >= FILTER_WINOGRAD_2; }

// The weight (y, x, input, output) is `data` at the sum of each index times its stride.
typedef struct {
  FilterShape shape;
  const float *data;
  int64_t y_stride, x_stride, input_stride, output_stride;
  const float *scale; // A factor for each output channel, applied while packing; or NULL.
  FilterForm form;    // What to make of it.
} FilterSource;

// Sources in the usual dense layouts. HWOI is that of TensorFlow's transposed convolution.
FilterSource filter_hwio(FilterShape shape, const float *data);
FilterSource filter_hwoi(FilterShape shape, const float *data);
FilterSource filter_ohwi(FilterShape shape, const float *data);
// A matrix [depth, columns], or with `transposed` one stored as [columns, depth].
FilterSource filter_matrix(int64_t depth, int64_t columns, bool transposed, const float *data);

// It does not refer to its source, and any number of threads may use it at once.
typedef struct {
  FilterShape shape;
  const float *data;
  FilterForm form;
} Filter;

// In bytes.
size_t filter_packed_size(const Cpu *cpu, FilterShape shape, FilterForm form);
// Packs into `memory`, which is aligned to 64 bytes. The result serves only the same `cpu->isa`.
Filter filter_pack(const Cpu *cpu, const FilterSource *source, void *memory);

DECLARE_TUNED(size_t, filter_size, FilterShape shape, FilterForm form);
DECLARE_TUNED(void, filter_pack, const Cpu *cpu, const FilterSource *source, float *packed);
