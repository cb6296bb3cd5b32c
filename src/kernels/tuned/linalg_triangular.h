// Triangular systems, and the Cholesky and LU factorisations. A part of linalg_template.h.
#pragma once

#include "kernels/tuned/linalg_matrix.h"

enum { UNBLOCKED_ROWS = 16 };

// Where a recursion cuts `count` rows or columns.
INLINE int64_t first_half(int64_t count, int64_t unit) { return round_up(count / 2, unit); }

INLINE void substitute_vectors(int count, Real *y, Matrix x, Matrix known, int64_t column,
                               Real divisor) {
  Vector sums[4];
  UNROLL for (int v = 0; v < count; v++) sums[v] = load(y + column + v * WIDTH);
  for (int64_t k = 0; k < known.rows; k++) {
    UNROLL for (int v = 0; v < count; v++) sums[v] -=
        AT(x, 0, k) * load(row_of(known, k) + column + v * WIDTH);
  }
  UNROLL for (int v = 0; v < count; v++) store(y + column + v * WIDTH, sums[v] / divisor);
}

// y = (y - x * known) / divisor, for rows `y` and `x`.
INLINE void substitute(Real *y, Matrix x, Matrix known, Real divisor) {
  int64_t j = 0;
  for (; j + 3 * WIDTH < known.columns; j += 4 * WIDTH)
    substitute_vectors(4, y, x, known, j, divisor);
  for (; j < known.columns; j += WIDTH) substitute_vectors(1, y, x, known, j, divisor);
}

// b = inverse(a) * b, where `b` lies in scratch.
static void solve(const Work *work, Matrix a, Matrix b, bool is_lower, bool has_unit_diagonal) {
  int64_t n = b.rows;
  if (n <= UNBLOCKED_ROWS) {
    for (int64_t done = 0; done < n; done++) {
      int64_t i = is_lower ? done : n - 1 - done, first = is_lower || !done ? 0 : i + 1;
      substitute(row_of(b, i), corner_of(a, i, first), rows_of(b, first, first + done),
                 has_unit_diagonal ? 1 : AT(a, i, i));
    }
    return;
  }
  int64_t middle = first_half(n, UNBLOCKED_ROWS);
  Span halves[] = {{0, middle}, {middle, n}}, early = halves[!is_lower], late = halves[is_lower];
  Matrix known = rows_of(b, early.start, early.end), rest = rows_of(b, late.start, late.end);
  solve(work, corner_of(a, early.start, early.start), known, is_lower, has_unit_diagonal);
  add_product(work, rest, -1, columns_of(rows_of(a, late.start, late.end), early.start, early.end),
              known);
  solve(work, corner_of(a, late.start, late.start), rest, is_lower, has_unit_diagonal);
}

static void triangular_solve(Work work, Matrix a, Matrix b, Matrix result, bool is_lower,
                             bool has_unit_diagonal) {
  Matrix x = zeros(&work, b.rows, b.columns);
  copy(&work, x, 1, b);
  solve(&work, a, x, is_lower, has_unit_diagonal);
  copy(&work, result, 1, x);
}

// A few rows of the upper factor, from the diagonal on. Returns false at a pivot that is not
// positive.
static bool cholesky_rows(Matrix u) {
  for (int64_t i = 0; i < u.rows; i++) {
    Real square = AT(u, i, i);
    for (int64_t k = 0; k < i; k++) square -= AT(u, k, i) * AT(u, k, i);
    if (!(square > 0)) return false;
    Real root = FLOATS == 1 ? sqrtf((float)square) : (Real)sqrt(square);
    substitute(row_of(u, i), transposed(corner_of(u, 0, i)), rows_of(u, 0, i), root);
    AT(u, i, i) = root;
  }
  return true;
}

// Left-looking, on the transpose, so that the vectors run along rows.
static void cholesky(Work work, Matrix a, Matrix l) {
  int64_t n = a.rows;
  Matrix u = zeros(&work, n, n);
  bool is_definite = true;
  for (int64_t k = 0; k < n && is_definite; k += UNBLOCKED_ROWS) {
    // A tall block takes all the rows before it at once, and its parts then take each other's.
    int64_t first = k % STAGED_ROWS ? k - k % STAGED_ROWS : 0;
    Matrix block = rows_of(corner_of(u, k, k), 0, k % STAGED_ROWS ? UNBLOCKED_ROWS : STAGED_ROWS);
    if (k % STAGED_ROWS == 0)
      copy(&work, block, 1, rows_of(transposed(corner_of(a, k, k)), 0, STAGED_ROWS));
    add_product(&work, block, -1, columns_of(rows_of(l, k, k + block.rows), first, k),
                corner_of(u, first, k));
    block = rows_of(block, 0, UNBLOCKED_ROWS);
    is_definite = cholesky_rows(block);
    copy(&work, corner_of(l, k, k), 1, transposed(block));
  }
  for (int64_t i = 0; i < n; i++) {
    for (int64_t j = 0; !is_definite && j <= i; j++) AT(l, i, j) = NAN;
    memset(row_of(l, i) + i + 1, 0, (n - 1 - i) * sizeof(Real));
  }
}

typedef struct {
  int64_t *rows;
  Real *sign;
} Pivots;

static void exchange_rows(Matrix a, Pivots pivots, int64_t first, int64_t second) {
  for (int64_t j = 0; j < a.columns; j += WIDTH) {
    Vector kept = load(row_of(a, first) + j);
    store(row_of(a, first) + j, load(row_of(a, second) + j));
    store(row_of(a, second) + j, kept);
  }
  int64_t kept = pivots.rows[first];
  pivots.rows[first] = pivots.rows[second], pivots.rows[second] = kept;
  *pivots.sign = -*pivots.sign;
}

// Eliminates columns that lie within one vector.
static void lu_panel(Matrix a, Pivots pivots, int64_t start, int64_t end) {
  for (int64_t k = start; k < end; k++) {
    int64_t best = k;
    Real pivot = row_of(a, k)[k];
    for (int64_t i = k + 1; i < a.rows; i++)
      if (__builtin_expect(magnitude(row_of(a, i)[k]) > magnitude(pivot), 0))
        best = i, pivot = row_of(a, i)[k];
    if (best != k) exchange_rows(a, pivots, k, best);
    Vector top = load(row_of(a, k) + start);
    Lanes is_right = positions() > (int)(k - start), is_below = positions() == (int)(k - start);
    for (int64_t i = k + 1; i < a.rows && pivot != 0; i++) {
      Vector row = load(row_of(a, i) + start), ratio = splat(row_of(a, i)[k] / pivot);
      store(row_of(a, i) + start,
            choose(is_right, row - ratio * top, choose(is_below, ratio, row)));
    }
  }
}

// Toledo's recursion.
static void lu_columns(const Work *work, Matrix a, Pivots pivots, int64_t start, int64_t end) {
  if (end - start <= WIDTH) {
    lu_panel(a, pivots, start, end);
    return;
  }
  int64_t middle = start + first_half(end - start, WIDTH);
  lu_columns(work, a, pivots, start, middle);
  Matrix left = columns_of(a, start, middle), right = columns_of(a, middle, end);
  Matrix upper = rows_of(right, start, middle);
  solve(work, rows_of(left, start, middle), upper, true, true);
  add_product(work, corner_of(right, middle, 0), -1, corner_of(left, middle, 0), upper);
  lu_columns(work, a, pivots, middle, end);
}

static void lu(Work work, Matrix given, Matrix factors, Pivots pivots) {
  Matrix a = zeros(&work, given.rows, given.rows);
  copy(&work, a, 1, given);
  for (int64_t i = 0; i < a.rows; i++) pivots.rows[i] = i;
  *pivots.sign = 1;
  lu_columns(&work, a, pivots, 0, a.rows);
  copy(&work, factors, 1, a);
}
