// Views of matrices of `Real`, with their copies and products. A part of linalg_template.h.
//
// The work is done on copies in scratch, whose rows are padded with zeros to whole vectors. Blocks
// begin at a multiple of WIDTH columns, so no loop along a row needs a mask.
#pragma once

#include <float.h>

#include "kernels/copy.h"
#include "kernels/tuned/linalg.h"

typedef Real Vector __attribute__((vector_size(sizeof(Floats))));
enum {
  FLOATS = sizeof(Real) / sizeof(float), // In a number.
  WIDTH = LANES / FLOATS,
  ROW_GROUP = 4, // Rows that a loop takes at once. A square matrix has so many spare ones.
  MAX_UNPLANNED_COPY = 200,
  STAGED_ROWS = 48,
  STAGED_DEPTH = 256 / FLOATS,
};
#define EPSILON (FLOATS == 1 ? FLT_EPSILON : DBL_EPSILON)

INLINE Vector load(const Real *from) { return (Vector)v_load((const float *)from); }
INLINE void store(Real *to, Vector x) { v_store((float *)to, (Floats)x); }
INLINE Vector splat(Real x) { return x - (Vector){0}; }
INLINE Vector choose(Lanes mask, Vector yes, Vector no) {
  return (Vector)v_select(mask, (Floats)yes, (Floats)no);
}
// For masks: the position of the number that each lane is a part of.
INLINE Lanes positions(void) { return v_lane_indices() / FLOATS; }
INLINE Real sum_across(Vector x) {
  UNROLL for (int distance = LANES / 2; distance >= FLOATS; distance /= 2) x +=
      (Vector)v_permute((Floats)x, v_lane_indices() ^ distance);
  return x[0];
}
INLINE Real magnitude(Real x) { return (Real)fabs(x); }

typedef struct {
  Real *data;
  int64_t rows, columns, stride, step; // The step is from column to column.
} Matrix;
#define AT(matrix, row, column) (matrix).data[(row) * (matrix).stride + (column) * (matrix).step]

INLINE Real *row_of(Matrix a, int64_t row) { return a.data + row * a.stride; }
INLINE Matrix transposed(Matrix a) { return (Matrix){a.data, a.columns, a.rows, a.step, a.stride}; }
INLINE Matrix rows_of(Matrix a, int64_t start, int64_t end) {
  return (Matrix){row_of(a, start), min_int(end, a.rows) - start, a.columns, a.stride, a.step};
}
INLINE Matrix columns_of(Matrix a, int64_t start, int64_t end) {
  return transposed(rows_of(transposed(a), start, end));
}
// All from that row and column on.
INLINE Matrix corner_of(Matrix a, int64_t row, int64_t column) {
  return columns_of(rows_of(a, row, a.rows), column, a.columns);
}

// It is passed by value, so what a function takes of the scratch is free again when it returns.
typedef struct {
  Cpu cpu;
  Real *staged, *unused;
} Work;

static void *zeroed(Work *work, int64_t count, size_t item_size) {
  size_t size = round_up(count * (int64_t)item_size, LINE_FLOATS * sizeof(float));
  work->unused += size / sizeof(Real);
  return memset(work->unused - size / sizeof(Real), 0, size);
}

INLINE int64_t padded_stride(int64_t columns) { return odd_lines(columns * FLOATS) / FLOATS; }

static Matrix zeros(Work *work, int64_t rows, int64_t columns) {
  int64_t stride = padded_stride(columns), spare = rows == columns ? ROW_GROUP : 0;
  return (Matrix){zeroed(work, (rows + spare) * stride, sizeof(Real)), rows, columns, stride, 1};
}

static void set_diagonal(Matrix a, Real value) {
  for (int64_t i = 0; i < min_int(a.rows, a.columns); i++) AT(a, i, i) = value;
}

// to = factor * from. They may be the same.
static void copy(const Work *work, Matrix to, Real factor, Matrix from) {
  if (to.step != 1) to = transposed(to), from = transposed(from);
  if (from.step != 1 && from.rows * from.columns <= MAX_UNPLANNED_COPY) {
    for (int64_t i = 0; i < from.rows; i++)
      for (int64_t j = 0; j < from.columns; j++) row_of(to, i)[j] = factor * AT(from, i, j);
    return;
  }
  if (from.step != 1) {
    Copy plan = copy_plan(work->cpu.isa, sizeof(Real), &(Shape){2, {from.rows, from.columns}},
                          (int64_t[]){to.stride, 1}, (int64_t[]){from.stride, from.step});
    copy_run(&plan, to.data, from.data);
    if (factor == 1) return;
    from = rows_of(columns_of(to, 0, from.columns), 0, from.rows);
  }
  for (int64_t i = 0, count = from.columns * FLOATS; i < from.rows; i++) {
    const float *source = (const float *)row_of(from, i);
    float *target = (float *)row_of(to, i);
    for (int64_t j = 0; j < count; j += LANES)
      v_store_part(target + j, (Floats)(factor * (Vector)v_load_part(source + j, count - j)),
                   count - j);
  }
}

// Scales `a` by a power of two, so that its squares neither overflow nor vanish. Returns the factor
// that undoes it. If an element is not finite, it does nothing and returns NaN.
static Real normalize(const Work *work, Matrix a) {
  enum { WANTED_EXPONENT = 24, MAX_EXPONENT = (FLOATS == 1 ? FLT_MAX_EXP : DBL_MAX_EXP) - 2 };
  if (a.step != 1) a = transposed(a);
  Vector largest = {0}, nan_or_zero = {0};
  for (int64_t i = 0; i < a.rows; i++)
    for (int64_t j = 0; j < a.columns; j += WIDTH) {
      Vector x = load(row_of(a, i) + j), size = choose((Lanes)(x < 0), -x, x);
      largest = choose((Lanes)(size > largest), size, largest);
      nan_or_zero += x * 0;
    }
  if (isnan(sum_across(nan_or_zero))) return NAN;
  int exponent;
  frexp(sum_across(largest / WIDTH), &exponent);
  exponent = (int)max_int(exponent - WANTED_EXPONENT, -MAX_EXPONENT);
  copy(work, a, (Real)ldexp(1, -exponent), a);
  return (Real)ldexp(1, exponent);
}

// c += sign * a * b, where `b` lies in scratch. Blocks of `a` are copied, so it may be any view.
static void add_product(const Work *work, Matrix c, Real sign, Matrix a, Matrix b) {
  if (!c.rows || !c.columns) return;
  int64_t depth_step = even_step(a.columns, STAGED_DEPTH, LINE_FLOATS);
  for (int64_t k = 0; k < a.columns; k += depth_step)
    for (int64_t i = 0; i < c.rows; i += STAGED_ROWS) {
      limits_check();
      Matrix block = columns_of(rows_of(a, i, i + STAGED_ROWS), k, k + depth_step);
      Matrix staged = {work->staged, block.rows, block.columns, round_up(block.columns, WIDTH), 1};
      copy(work, staged, sign, block);
      Gemm gemm = {staged.rows,
                   staged.columns,
                   c.columns * FLOATS,
                   (float *)staged.data,
                   {(float *)row_of(b, k), LANES, b.stride * FLOATS,
                    FLOATS == 1 ? ARITHMETIC_F32 : ARITHMETIC_F64},
                   (float *)row_of(c, i),
                   staged.stride * FLOATS,
                   c.stride * FLOATS,
                   .epilogue.residual = (float *)row_of(c, i)};
      LEVEL(parallel_gemm)(work->cpu.pool, &gemm);
    }
}

// These two run over whole vectors, from the start of `span` on.
static Real dot(const Real *x, const Real *y, Span span) {
  Vector sums = {0};
  for (int64_t j = span.start; j < span.end; j += WIDTH) sums += load(x + j) * load(y + j);
  return sum_across(sums);
}

// to = a * x + b * y, and 0 before `first`.
static void combine(Real *to, Real a, const Real *x, Real b, const Real *y, int64_t first,
                    Span span) {
  for (int64_t j = span.start; j < span.end; j += WIDTH)
    store(to + j, choose(positions() >= (int)max_int(first - j, 0),
                         a * load(x + j) + b * load(y + j), (Vector){0}));
}
