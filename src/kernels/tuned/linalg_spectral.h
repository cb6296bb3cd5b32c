// Eigenvalues and singular values, by implicit QR iteration on a band. A part of linalg_template.h.
//
// The iteration is in f64 for either type. Its rotations are collected, and applied to the vectors
// one strip at a time, which stays in the cache.
#pragma once

#include "kernels/tuned/linalg_householder.h"

enum {
  STRIP_VECTORS = 4,
  STRIP = STRIP_VECTORS * WIDTH,
  MAX_PENDING = 8192,
  MAX_SWEEPS_PER_VALUE = 30
};

typedef struct {
  int32_t first, second;
  Real cosine, sine;
} Rotation;

// The columns of `matrix`, under rotation. It has none if only values are wanted.
typedef struct {
  Matrix matrix;
  Real *strips; // Each has a row of STRIP elements for each column.
  Rotation *pending;
  int64_t count, capacity;
  ThreadPool *pool;
} Basis;

static Matrix strip_of(const Basis *basis, int64_t row) {
  int64_t n = basis->matrix.rows;
  return (Matrix){basis->strips + row * n, n, min_int(STRIP, n - row), STRIP, 1};
}

// The product of the reflectors in the rows of `vectors`, which leave the first `skipped` axes
// alone.
static Basis make_basis(Work *work, Matrix vectors, const Real *factors, int skipped) {
  int64_t n = vectors.rows;
  Basis basis = {zeros(work, n, n), .capacity = min_int(MAX_PENDING, n * n), work->cpu.pool};
  basis.strips = zeroed(work, n * round_up(n, STRIP), sizeof(Real));
  basis.pending = zeroed(work, basis.capacity, sizeof(Rotation));
  set_diagonal(basis.matrix, 1);
  reflect_all(*work, corner_of(transposed(vectors), skipped, 0), factors,
              corner_of(basis.matrix, skipped, 0), true);
  for (int64_t i = 0; i < n; i += STRIP)
    copy(work, strip_of(&basis, i), 1, transposed(rows_of(basis.matrix, i, i + STRIP)));
  return basis;
}

#define FOR_STRIP UNROLL for (int v = 0; v < STRIP_VECTORS; v++)

// A rotation mostly begins with the row that the last one ended with, which stays in registers.
static void rotate_strips(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Basis basis = *(const Basis *)context;
  for (int64_t index = start; index < end; index++) {
    Vector(*rows)[STRIP_VECTORS] = (void *)strip_of(&basis, index * STRIP).data;
    for (const Rotation *next = basis.pending, *last = next + basis.count; next < last;) {
      int32_t held = next->first;
      Vector first[STRIP_VECTORS];
      FOR_STRIP first[v] = rows[held][v];
      do {
        Rotation by = *next++;
        FOR_STRIP {
          Vector second = rows[by.second][v];
          rows[held][v] = by.sine * second + by.cosine * first[v];
          first[v] = by.cosine * second - by.sine * first[v];
        }
        held = by.second;
      } while (next < last && next->first == held);
      FOR_STRIP rows[held][v] = first[v];
    }
  }
}

static void apply_pending(Basis *basis) {
  parallel_ranges(basis->pool, divide_up(basis->matrix.rows, STRIP), basis->count * STRIP,
                  rotate_strips, basis);
  basis->count = 0;
}

// Givens' rotation, which takes (x, y) to (length, 0).
typedef struct {
  double cosine, sine, length;
} Givens;

INLINE Givens rotate(Basis *basis, int64_t first, int64_t second, double x, double y) {
  double square = fma(y, y, x * x);
  if (square < DBL_MIN / DBL_EPSILON) return (Givens){1, 0, 0};
  double length = sqrt(square); // The divisions need not wait for it.
  Givens by = {x / square * length, y / square * length, length};
  if (!basis->capacity) return by;
  basis->pending[basis->count++] =
      (Rotation){(int32_t)first, (int32_t)second, (Real)by.cosine, (Real)by.sine};
  if (basis->count == basis->capacity) apply_pending(basis);
  return by;
}

// The eigenvalue of [[a, b], [b, c]] that is nearer to `c`.
static double wilkinson_shift(double a, double b, double c) {
  double half = (a - c) / 2;
  return b == 0 ? c : c - b * b / (half + copysign(sqrt(half * half + b * b), half));
}

static void tridiagonal_sweep(Band band, int64_t first, int64_t last, Basis *basis) {
  double *d = band.diagonal, *e = band.upper;
  double x = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]), bulge = e[first];
  double diagonal = d[first], upper = e[first];
  for (int64_t k = first; k < last; k++) {
    Givens by = rotate(basis, k, k + 1, x, bulge);
    if (k > first) e[k - 1] = by.length;
    if (by.length == 0) { // The bulge has vanished.
      d[k] = diagonal, e[k] = upper;
      return;
    }
    double gap = d[k + 1] - diagonal, mixed = gap * by.sine + 2 * upper * by.cosine;
    d[k] = diagonal + by.sine * mixed, diagonal = d[k + 1] - by.sine * mixed;
    // It is cosine * mixed - upper, but need not wait for a root.
    x = x / fma(bulge, bulge, x * x) * (gap * bulge + 2 * upper * x) - upper;
    bulge = by.sine * e[k + 1], upper = by.cosine * e[k + 1];
  }
  d[last] = diagonal, e[last - 1] = x;
}

// Golub and Kahan's. A zero on the diagonal would stop it, so that has its row cleared instead.
static void bidiagonal_sweep(Band band, int64_t first, int64_t last, Basis *left, Basis *right) {
  double *d = band.diagonal, *e = band.upper;
  for (int64_t k = first; k < last; k++) {
    if (fabs(d[k]) > DBL_EPSILON * fabs(e[k])) continue;
    double bulge = e[k];
    d[k] = e[k] = 0;
    for (int64_t j = k + 1; j <= last; j++) {
      Givens by = rotate(left, j, k, d[j], bulge);
      d[j] = by.length, bulge = -by.sine * e[j], e[j] *= by.cosine;
    }
    return;
  }
  double above = last - 1 > first ? e[last - 2] : 0, diagonal = d[first], upper = e[first];
  double shift =
      wilkinson_shift(d[last - 1] * d[last - 1] + above * above, d[last - 1] * e[last - 1],
                      d[last] * d[last] + e[last - 1] * e[last - 1]);
  double x = diagonal * diagonal - shift, bulge = diagonal * upper;
  for (int64_t k = first; k < last; k++) {
    Givens by = rotate(right, k, k + 1, x, bulge);
    if (k > first) e[k - 1] = by.length;
    x = by.cosine * diagonal + by.sine * upper, upper = by.cosine * upper - by.sine * diagonal;
    bulge = by.sine * d[k + 1], diagonal = by.cosine * d[k + 1];
    by = rotate(left, k, k + 1, x, bulge);
    d[k] = by.length;
    x = by.cosine * upper + by.sine * diagonal, diagonal = by.cosine * diagonal - by.sine * upper;
    bulge = by.sine * e[k + 1], upper = by.cosine * e[k + 1];
  }
  d[last] = diagonal, e[last - 1] = x;
}

// The band is tridiagonal if there is no `left`. Returns whether it has converged.
static bool diagonalize(Band band, Basis *left, Basis *right) {
  double *d = band.diagonal, *e = band.upper;
  for (int64_t last = band.size - 1, sweeps = 0; last > 0;) {
    int64_t first = last;
    while (first &&
           fabs(e[first - 1]) > EPSILON / 2 * (fabs(d[first - 1]) + fabs(d[first]) + EPSILON))
      first--;
    if (first) e[first - 1] = 0;
    if (first == last) {
      last--;
      continue;
    }
    if (++sweeps > MAX_SWEEPS_PER_VALUE * band.size) return false;
    limits_check();
    if (left)
      bidiagonal_sweep(band, first, last, left, right);
    else
      tridiagonal_sweep(band, first, last, right);
  }
  return true;
}

// Gives the values in order: those with signs ascending, or else their magnitudes descending.
// Returns where each was on the diagonal.
static int64_t *sort_values(Work *work, Band band, Real scale, bool has_signs, Real *values) {
  int64_t *order = zeroed(work, band.size, sizeof(int64_t));
  for (int64_t i = 0, j; i < band.size; i++) {
    Real value = (Real)(scale * (has_signs ? band.diagonal[i] : fabs(band.diagonal[i])));
    for (j = i; j && (has_signs ? values[j - 1] > value : values[j - 1] < value); j--)
      values[j] = values[j - 1], order[j] = order[j - 1];
    values[j] = value, order[j] = i;
  }
  return order;
}

static void finish_basis(const Work *work, Basis *basis) {
  apply_pending(basis);
  for (int64_t i = 0; i < basis->matrix.rows; i += STRIP)
    copy(work, rows_of(basis->matrix, i, i + STRIP), 1, transposed(strip_of(basis, i)));
}

// The sign that each column must be multiplied by.
static Real *orientations(Work *work, Matrix a) {
  Real *sums = zeroed(work, a.columns, sizeof(Real));
  for (int64_t i = 0; i < a.rows; i++)
    combine(sums, 1, sums, (Real)orientation_weight(i), row_of(a, i), 0, (Span){0, a.columns});
  for (int64_t j = 0; j < a.columns; j++) sums[j] = sums[j] < 0 ? -1 : 1;
  return sums;
}

static void gather_columns(Matrix to, Matrix from, const int64_t *order, const Real *signs) {
  for (int64_t i = 0; i < from.rows; i++)
    for (int64_t j = 0; j < from.columns; j++)
      AT(to, i, j) = signs[order[j]] * row_of(from, i)[order[j]] + 0; // Not -0.
}

static void fill_with_nan(Matrix a) {
  for (int64_t i = 0; i < a.rows * a.columns; i++) a.data[i] = NAN;
}

static void eigh(Work work, Matrix given, Matrix values, Matrix vectors) {
  int64_t n = given.rows;
  Matrix a = zeros(&work, n, n);
  Band band = zero_band(&work, n);
  Real *factors = zeroed(&work, n, sizeof(Real));
  copy_upper_triangle(&work, a, 1, transposed(given));
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = i - i % DIAGONAL_BLOCK; j < i; j++) AT(a, i, j) = AT(a, j, i);
  Real scale = normalize(&work, a);
  tridiagonalize(work, a, band, factors);
  Basis basis = vectors.columns ? make_basis(&work, a, factors, 1) : (Basis){0};
  if (isnan(scale) || !diagonalize(band, NULL, &basis)) {
    fill_with_nan(values), fill_with_nan(vectors);
    return;
  }
  const int64_t *order = sort_values(&work, band, scale, true, values.data);
  if (!vectors.columns) return;
  finish_basis(&work, &basis);
  gather_columns(vectors, basis.matrix, order, orientations(&work, basis.matrix));
}

// Of a matrix that is not wide. A tall one is first reduced to the R of its QR factorisation.
static void svd(Work work, Matrix given, Matrix values, Matrix u, Matrix v) {
  int64_t m = given.rows, n = given.columns;
  Matrix tall = zeros_for_qr(&work, m, n, is_narrow(m, n)), a = m > n ? zeros(&work, n, n) : tall;
  Matrix left_reflectors = zeros(&work, n, n), factors = zeros(&work, 3, n);
  Real *left_factors = row_of(factors, 0), *right_factors = row_of(factors, 1),
       *qr_factors = row_of(factors, 2);
  Band band = zero_band(&work, n);
  copy(&work, tall, 1, given);
  Real scale = normalize(&work, tall);
  if (m > n) {
    factor_qr(work, tall, qr_factors);
    copy_upper_triangle(&work, a, 1, tall);
  }
  bidiagonalize(work, a, band, left_reflectors, left_factors, right_factors);
  Basis left = v.columns ? make_basis(&work, left_reflectors, left_factors, 0) : (Basis){0};
  Basis right = v.columns ? make_basis(&work, a, right_factors, 1) : (Basis){0};
  if (isnan(scale) || !diagonalize(band, &left, &right)) {
    fill_with_nan(values), fill_with_nan(u), fill_with_nan(v);
    return;
  }
  const int64_t *order = sort_values(&work, band, scale, false, values.data);
  if (!v.columns) return;
  finish_basis(&work, &left), finish_basis(&work, &right);
  Real *signs = orientations(&work, right.matrix);
  gather_columns(v, right.matrix, order, signs);
  for (int64_t j = 0; j < n; j++) signs[j] = band.diagonal[j] < 0 ? -signs[j] : signs[j];
  Matrix product = m > n ? zeros_for_qr(&work, m, u.columns, is_narrow(m, n)) : u;
  set_diagonal(product, 1);
  gather_columns(product, left.matrix, order, signs);
  if (m == n) return;
  reflect_all(work, tall, qr_factors, product, false);
  copy(&work, u, 1, product);
}
