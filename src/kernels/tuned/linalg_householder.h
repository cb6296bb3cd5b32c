// Householder's reflections: the QR factorisation, and the reductions to tridiagonal and bidiagonal
// form. A part of linalg_template.h.
#pragma once

#include "kernels/tuned/linalg_triangular.h"

enum { REFLECTOR_BLOCK = 32, SUMMED_ROWS = 256 };

// I - factor v v^T takes a vector to `length` times its first axis. `v` is 1, and then the rest of
// that vector times `scale`. The signs are LAPACK's.
typedef struct {
  Real length, factor, scale;
} Reflector;

static Reflector find_reflector(Real head, Real squares_of_rest) {
  if (squares_of_rest < (FLOATS == 1 ? FLT_MIN : DBL_MIN) / EPSILON) return (Reflector){head, 0, 0};
  double length = (head >= 0 ? -1 : 1) * sqrt((double)head * head + squares_of_rest);
  return (Reflector){(Real)length, (Real)((length - head) / length), (Real)(1 / (head - length))};
}

// Each column of `vectors` is a reflector's `v`, of which only the part below the diagonal is read.
// For their product Q, this multiplies `target` by Q or its transpose. In the UT transform, Q is
// I - V inverse(T) V^T, where T is the upper triangle of V^T V with 1 / factor on its diagonal.
static void reflect_block(Work work, Matrix vectors, const Real *factors, Matrix target,
                          bool is_transposed) {
  int64_t count = min_int(vectors.rows, vectors.columns);
  Matrix v = zeros(&work, vectors.rows, count), t = zeros(&work, count, count);
  Matrix products = zeros(&work, count, target.columns);
  copy(&work, v, 1, columns_of(vectors, 0, count));
  for (int64_t i = 0; i < count; i++) memset(&AT(v, i, i), 0, (count - i) * sizeof(Real));
  set_diagonal(v, 1);
  add_product(&work, t, 1, transposed(v), v);
  for (int64_t i = 0; i < count; i++) AT(t, i, i) = factors[i] == 0 ? INFINITY : 1 / factors[i];
  add_product(&work, products, 1, transposed(v), target);
  solve(&work, t, products, is_transposed, false);
  add_product(&work, target, -1, v, products);
}

// The rows of a narrow matrix would leave most lanes idle. So it is held by columns, as is what its
// reflectors are applied to, and these are taken one at a time.
INLINE bool is_narrow(int64_t rows, int64_t columns) {
  return columns <= 12 && rows >= 8 * columns;
}

static Matrix zeros_for_qr(Work *work, int64_t rows, int64_t columns, bool by_columns) {
  if (!by_columns) return zeros(work, rows, columns);
  return rows_of(transposed(zeros(work, columns, rows + WIDTH)), 0, rows);
}

static void reflect_columns(const Real *v, Real factor, Matrix target) {
  limits_check();
  Span rest = {1, target.rows};
  for (int64_t j = 0; j < target.columns; j++) {
    Real *column = &AT(target, 0, j), change = factor * (*column + dot(v, column, rest));
    *column -= change;
    combine(column, 1, column, -change, v, 0, rest);
  }
}

static void factor_narrow_qr(Matrix a, Real *factors) {
  for (int64_t k = 0; k < a.columns; k++) {
    Real *v = &AT(a, k, k);
    Span rest = {1, a.rows - k};
    Reflector h = find_reflector(*v, dot(v, v, rest));
    combine(v, h.scale, v, 0, v, 0, rest);
    *v = h.length, factors[k] = h.factor;
    if (k + 1 < a.columns) reflect_columns(v, h.factor, corner_of(a, k, k + 1));
  }
}

// target = Q * target. If that starts as the identity, its zeros are skipped.
static void reflect_all(Work work, Matrix vectors, const Real *factors, Matrix target,
                        bool is_identity) {
  int64_t count = min_int(vectors.rows, vectors.columns);
  if (target.step != 1) {
    for (int64_t k = count - 1; k >= 0; k--)
      reflect_columns(&AT(vectors, k, k), factors[k], corner_of(target, k, is_identity ? k : 0));
    return;
  }
  for (int64_t k = round_up(count, REFLECTOR_BLOCK) - REFLECTOR_BLOCK; k >= 0; k -= REFLECTOR_BLOCK)
    reflect_block(work, columns_of(corner_of(vectors, k, k), 0, REFLECTOR_BLOCK), factors + k,
                  corner_of(target, k, is_identity ? k : 0), false);
}

// For columns that lie within one vector.
static void qr_panel(Matrix a, Real *factors) {
  for (int k = 0; k < min_int(a.rows, a.columns); k++) {
    Vector products = {0};
    for (int64_t first = k + 1; first < a.rows; first += SUMMED_ROWS) {
      Vector sums = {0};
      for (int64_t i = first; i < min_int(first + SUMMED_ROWS, a.rows); i++)
        sums += row_of(a, i)[k] * load(row_of(a, i));
      products += sums;
    }
    Reflector h = find_reflector(row_of(a, k)[k], products[k]);
    factors[k] = h.factor;
    if (h.factor == 0) continue;
    Lanes is_right = positions() > k, is_below = positions() == k;
    Vector top = load(row_of(a, k)), change = h.factor * (top + h.scale * products);
    store(row_of(a, k), choose(is_right, top - change, choose(is_below, splat(h.length), top)));
    for (int64_t i = k + 1; i < a.rows; i++) {
      Vector row = load(row_of(a, i)), v = splat(row_of(a, i)[k] * h.scale);
      store(row_of(a, i), choose(is_right, row - v * change, choose(is_below, v, row)));
    }
  }
}

// Leaves R in the upper triangle of `a`, and the reflectors below it.
static void factor_qr(Work work, Matrix a, Real *factors) {
  if (a.step != 1) {
    factor_narrow_qr(a, factors);
    return;
  }
  while (a.columns > WIDTH) {
    int64_t count = min_int(first_half(a.columns, WIDTH), REFLECTOR_BLOCK);
    factor_qr(work, columns_of(a, 0, count), factors);
    reflect_block(work, columns_of(a, 0, count), factors, corner_of(a, 0, count), true);
    if (a.rows <= count) return;
    a = corner_of(a, count, count), factors += count;
  }
  qr_panel(a, factors);
}

static void copy_upper_triangle(const Work *work, Matrix to, Real factor, Matrix from) {
  copy(work, to, factor, rows_of(from, 0, to.rows));
  for (int64_t i = 1; i < to.rows; i++)
    memset(row_of(to, i), 0, min_int(i, to.columns) * sizeof(Real));
}

static void qr(Work work, Matrix given, Matrix q, Matrix r) {
  bool by_columns = is_narrow(given.rows, given.columns);
  Matrix a = zeros_for_qr(&work, given.rows, given.columns, by_columns);
  Matrix product = zeros_for_qr(&work, q.rows, q.columns, by_columns);
  Real *factors = zeroed(&work, min_int(a.rows, a.columns), sizeof(Real));
  copy(&work, a, 1, given);
  Real scale = normalize(&work, a);
  factor_qr(work, a, factors);
  copy_upper_triangle(&work, r, isnan(scale) ? 1 : scale, a);
  set_diagonal(product, 1);
  reflect_all(work, a, factors, product, true);
  copy(&work, q, 1, product);
}

static void householder_qr(Work work, Matrix given, Matrix packed, Real *factors) {
  Matrix a = zeros_for_qr(&work, given.rows, given.columns, is_narrow(given.rows, given.columns));
  copy(&work, a, 1, given);
  Real scale = normalize(&work, a);
  factor_qr(work, a, factors);
  copy(&work, packed, 1, a);
  for (int64_t i = 0; i < packed.rows && !isnan(scale); i++)
    for (int64_t j = i; j < packed.columns; j++) AT(packed, i, j) *= scale;
}

static void householder_product(Work work, Matrix vectors, const Real *factors, Matrix q) {
  bool by_columns = is_narrow(vectors.rows, vectors.columns);
  Matrix a = zeros_for_qr(&work, vectors.rows, vectors.columns, by_columns);
  Matrix product = zeros_for_qr(&work, q.rows, q.columns, by_columns);
  copy(&work, a, 1, vectors);
  set_diagonal(product, 1);
  reflect_all(work, a, factors, product, true);
  copy(&work, q, 1, product);
}

// The reductions take a pass over the matrix for each step, in which they apply the last reflectors
// and multiply by the next. Their vectors are 0 before the step's position, so loops along them run
// over whole registers.

INLINE Span whole_vectors(int64_t start, int64_t end) { return (Span){start / WIDTH * WIDTH, end}; }

// Turns `x`, from `first` on, into the `v` of its reflector.
static Reflector make_reflector(Real *x, int64_t first, Span span) {
  Real head = x[first];
  combine(x, 1, x, 0, x, first + 1, span);
  Reflector h = find_reflector(head, dot(x, x, span));
  combine(x, h.scale, x, 0, x, first, span);
  x[first] = 1;
  return h;
}

// What a pass may do to a group of rows.
typedef struct {
  Real a[ROW_GROUP], b[ROW_GROUP], c[ROW_GROUP];
  const Real *x, *y; // row[r] -= a[r] * x + b[r] * y
  Real *sums;        // sums += c[r] * row[r]
  const Real *z;     // dots[r] += z * row[r]
  Vector dots[ROW_GROUP];
} Pass;
enum { UPDATES = 1, SUMS = 2, DOTS = 4 };

INLINE void run_pass(int parts, Pass *pass, Real *rows, int64_t stride, Span span) {
  for (int64_t j = span.start; j < span.end; j += WIDTH) {
    Vector x = parts & UPDATES ? load(pass->x + j) : (Vector){0};
    Vector y = parts & UPDATES ? load(pass->y + j) : (Vector){0};
    Vector sums = parts & SUMS ? load(pass->sums + j) : (Vector){0};
    Vector z = parts & DOTS ? load(pass->z + j) : (Vector){0};
    UNROLL for (int r = 0; r < ROW_GROUP; r++) {
      Vector row = load(rows + r * stride + j);
      if (parts & UPDATES)
        store(rows + r * stride + j, row = row - pass->a[r] * x - pass->b[r] * y);
      if (parts & SUMS) sums += pass->c[r] * row;
      if (parts & DOTS) pass->dots[r] += z * row;
    }
    if (parts & SUMS) store(pass->sums + j, sums);
  }
}

// A diagonal, and the one above it.
typedef struct {
  int64_t size;
  double *diagonal, *upper;
} Band;

static Band zero_band(Work *work, int64_t size) {
  double *diagonal = zeroed(work, size, sizeof(double));
  return (Band){size, diagonal, zeroed(work, size, sizeof(double))};
}

// A symmetric matrix is held as its upper triangle, with the whole of squares of this side along
// the diagonal.
enum { DIAGONAL_BLOCK = WIDTH > ROW_GROUP ? WIDTH : ROW_GROUP };

// Leaves each reflector in a row of `a`, to the right of the diagonal.
static void tridiagonalize(Work work, Matrix a, Band band, Real *factors) {
  int64_t n = a.rows;
  Matrix vectors = zeros(&work, 3, n + DIAGONAL_BLOCK);
  // Still to be subtracted are v w^T and w v^T.
  Real *v = row_of(vectors, 0), *w = row_of(vectors, 1), *product = row_of(vectors, 2);
  for (int64_t k = 0; k < n; k++) {
    limits_check();
    Span span = {k / DIAGONAL_BLOCK * DIAGONAL_BLOCK, n};
    Real *row = row_of(a, k);
    combine(row, 1, row, -v[k], w, k, span);
    combine(row, 1, row, -w[k], v, k, span);
    band.diagonal[k] = row[k];
    if (k == n - 1) break;
    v[k] = w[k] = 0;
    Reflector h = make_reflector(row, k + 1, span);
    band.upper[k] = h.length, factors[k] = h.factor;
    memset(product + span.start, 0, span_size(span) * sizeof(Real));
    for (int64_t i = (k + 1) / ROW_GROUP * ROW_GROUP; i < n; i += ROW_GROUP) {
      Pass pass = {.x = w, .y = v, .sums = product, .z = row};
      UNROLL for (int r = 0; r < ROW_GROUP; r++) pass.a[r] = v[i + r], pass.b[r] = w[i + r],
                                                 pass.c[r] = row[i + r];
      Span square = span_at(i / DIAGONAL_BLOCK * DIAGONAL_BLOCK, DIAGONAL_BLOCK, n);
      run_pass(UPDATES | DOTS, &pass, row_of(a, i), a.stride, square);
      run_pass(UPDATES | SUMS | DOTS, &pass, row_of(a, i), a.stride, (Span){square.end, n});
      UNROLL for (int r = 0; r < ROW_GROUP; r++) product[i + r] += sum_across(pass.dots[r]);
    }
    combine(w, h.factor, product, -h.factor * h.factor / 2 * dot(product, row, span), row, k + 1,
            span);
    v = row;
  }
}

// Of a square matrix. It leaves the reflectors from the right as `tridiagonalize` does, and those
// from the left in the rows of `left`.
static void bidiagonalize(Work work, Matrix a, Band band, Matrix left, Real *left_factors,
                          Real *right_factors) {
  int64_t n = a.rows;
  Matrix vectors = zeros(&work, 3, n + ROW_GROUP);
  // Still to be subtracted are u y^T, and then the reflection by v.
  Real *u = row_of(vectors, 0), *v = u, *y = row_of(vectors, 1), *sums = row_of(vectors, 2);
  for (int64_t k = 0; k < n; k++) {
    limits_check();
    Span span = whole_vectors(k, n);
    Real *row = row_of(a, k), *column = row_of(left, k);
    Real factor = k ? right_factors[k - 1] : 0, overlap = dot(y, v, span);
    memset(sums + span.start, 0, span_size(span) * sizeof(Real));
    for (int64_t i = k; i < n; i += ROW_GROUP) {
      Pass pass = {.x = y, .y = v, .sums = sums, .z = v};
      run_pass(DOTS, &pass, row_of(a, i), a.stride, span);
      UNROLL for (int r = 0; r < ROW_GROUP; r++) {
        pass.a[r] = i + r < n ? u[i + r] : 0;
        pass.b[r] = factor * (sum_across(pass.dots[r]) - pass.a[r] * overlap);
        Real element = row_of(a, i + r)[k] - pass.a[r] * y[k] - pass.b[r];
        if (i + r < n) column[i + r] = element;
        pass.c[r] = i + r > k ? element : 0;
      }
      run_pass(UPDATES | SUMS, &pass, row_of(a, i), a.stride, span);
    }
    Reflector h = make_reflector(column, k, span);
    band.diagonal[k] = h.length, left_factors[k] = h.factor;
    if (k == n - 1) break;
    combine(y, h.factor, row, h.factor * h.scale, sums, k + 1, span);
    combine(row, 1, row, -1, y, k + 1, span);
    h = make_reflector(row, k + 1, span);
    band.upper[k] = h.length, right_factors[k] = h.factor;
    u = column, v = row;
  }
}
