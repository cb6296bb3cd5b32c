// The matrix product that every dense kernel comes down to.
//
// Its right operand lies in panels, each one vector wide and `depth` long, and padded with zeros. A
// tile of sums stays in registers while rows of `a` are multiplied by a few panels.
#pragma once

#include "kernels/filter.h"
#include "kernels/geometry.h"
#include "kernels/tuned/activate.h"
#include "kernels/tuned/long_sums.h"

typedef struct {
  const float *data;
  int64_t panel_stride, depth_stride;
  bool has_pairs; // Each lane holds two steps along the depth, as bf16.
} Panels;

INLINE int64_t panels_size(int64_t depth, int64_t columns) {
  return depth * round_up(columns, LANES);
}
INLINE Panels packed_panels(const float *data, int64_t depth) {
  return (Panels){data, depth * LANES, LANES, false};
}
INLINE int64_t pair_count(int64_t depth) { return divide_up(depth, 2); }
enum { MAX_BF16_DEPTH = 8192 };

// output[rows, columns] = epilogue(a[rows, depth] * b). The residual may be the output itself.
typedef struct {
  int64_t rows, depth, columns;
  const float *a;
  Panels b;
  float *output;
  int64_t a_stride, output_stride;
  // Unless `run` is 0, a row of `a` comes in runs of that length, which lie `run_stride` apart.
  // The depth must then be LONG_SUM at the most.
  int64_t run, run_stride;
  Epilogue epilogue;
  const float *upcoming; // The panels that the caller will want next, to be prefetched; or NULL.
  bool backwards;        // See DenseF32.
} Gemm;

// On the calling thread.
void LEVEL(gemm)(const Gemm *gemm);
void LEVEL(bf16_gemm)(const Gemm *gemm);
// On the threads of `pool`.
void LEVEL(parallel_gemm)(ThreadPool *pool, const Gemm *gemm);
// A block of the product. Its first column is the first of a panel.
Gemm LEVEL(gemm_block)(const Gemm *gemm, Span rows, Span columns);
// How many rows of `a` are best multiplied at a time, given the caches.
int64_t LEVEL(gemm_row_block)(int64_t depth, int64_t columns);

// Packs the outputs in `columns`, with all the taps and inputs as the depth.
void LEVEL(pack_panels)(const FilterSource *source, Span columns, float *packed);
void LEVEL(pack_pairs)(const FilterSource *source, Span columns, float *packed);

// The output of a product, cut into tasks.
typedef struct {
  int64_t rows, columns;
  int64_t row_step, column_step;
  int64_t row_parts, count;
  ThreadPool *pool; // NULL if the work is too little to share.
} Grid;

// No task gets more than `max_rows`.
Grid LEVEL(grid)(ThreadPool *pool, int64_t rows, int64_t depth, int64_t columns, int64_t max_rows);

INLINE Span grid_rows(const Grid *grid, int64_t task) {
  return span_at(task % grid->row_parts * grid->row_step, grid->row_step, grid->rows);
}
INLINE Span grid_columns(const Grid *grid, int64_t task) {
  return span_at(task / grid->row_parts * grid->column_step, grid->column_step, grid->columns);
}
INLINE int64_t grid_slots(const Grid *grid) {
  return min_int(thread_pool_size(grid->pool), grid->count);
}
