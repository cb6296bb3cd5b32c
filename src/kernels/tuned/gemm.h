// The matrix product that every dense kernel comes down to.
//
// Its right operand lies in panels, each one vector wide and `depth` long, and padded with zeros. A
// tile of sums stays in registers while rows of `a` are multiplied by a few panels.
//
// Whatever the type, pointers, strides and columns count floats: an f64 takes two. The depth counts
// steps, each of which multiplies one number of `a`, or one pair of bf16.
#pragma once

#include "kernels/filter.h"
#include "kernels/geometry.h"
#include "kernels/tuned/activate.h"
#include "kernels/tuned/long_sums.h"

typedef enum {
  ARITHMETIC_F32,
  ARITHMETIC_F16,  // The panels hold f16, and all else is f32.
  ARITHMETIC_BF16, // Each lane of both operands holds two steps along the depth. Sums are f32.
  ARITHMETIC_F64,  // From here on, the epilogue has only a residual.
  ARITHMETIC_I32,
  ARITHMETIC_I64,
} Arithmetic;

INLINE int floats_in_number(Arithmetic arithmetic) {
  return arithmetic == ARITHMETIC_F64 || arithmetic == ARITHMETIC_I64 ? 2 : 1;
}

typedef struct {
  const float *data;
  int64_t panel_stride, depth_stride;
  Arithmetic arithmetic;
} Panels;

INLINE int64_t panels_size(int64_t depth, int64_t columns) {
  return depth * round_up(columns, LANES);
}
INLINE Panels packed_panels(const float *data, int64_t depth) {
  return (Panels){data, depth * LANES, LANES, ARITHMETIC_F32};
}
INLINE int64_t pair_count(int64_t depth) { return divide_up(depth, 2); }

// The size of the fewest equal parts, of about `most` at the most, in multiples of `unit`.
INLINE int64_t even_step(int64_t count, int64_t most, int64_t unit) {
  return count <= most ? count : round_up(divide_up(count, divide_up(count, most)), unit);
}

enum { MAX_DEPTH_BLOCK = 2048 };

// output[rows, columns] = epilogue(a[rows, depth] * b). The residual may be the output itself.
typedef struct {
  int64_t rows, depth, columns;
  const float *a;
  Panels b;
  float *output;
  int64_t a_stride, output_stride;
  // Unless `run` is 0, a row of `a` comes in runs of that length, which lie `run_stride` apart.
  // The depth is then taken as one block.
  int64_t run, run_stride;
  int64_t a_step; // Unless it is 0, the numbers of a row lie that far apart. Only for the tiles.
  Epilogue epilogue;
  const float *upcoming; // The panels that the caller will want next, to be prefetched; or NULL.
  bool backwards;        // See DenseF32.
} Gemm;

// On the calling thread. The first takes `a` as the tiles read it, and the depth as one block. For
// the second, `a` is f32 even if the panels are bf16, and the depth counts its numbers.
void LEVEL(gemm_in_tiles)(const Gemm *gemm);
void LEVEL(gemm)(const Gemm *gemm);
// For one block of the depth.
void LEVEL(bf16_gemm)(const Gemm *gemm);
// On the threads of `pool`.
void LEVEL(parallel_gemm)(ThreadPool *pool, const Gemm *gemm);
// A block of the product. Its first column is the first of a panel.
Gemm LEVEL(gemm_block)(const Gemm *gemm, Span rows, Span columns);
// How many rows of `a` are best multiplied at a time, given the caches.
int64_t LEVEL(gemm_row_block)(int64_t depth, int64_t columns);

// Packs the outputs in `columns`, with all the taps and inputs as the depth.
void LEVEL(pack_panels)(const FilterSource *source, Span columns, float *packed);
void LEVEL(pack_halves)(const FilterSource *source, Span columns, float *packed);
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
