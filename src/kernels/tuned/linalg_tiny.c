// Factorises tiny matrices side by side, each in a lane of a vector of f64. Where their paths would
// part, masks take the place of branches. Eigenvalues and singular values come by Jacobi's method.
#include <float.h>

#include "kernels/tuned/linalg.h"

enum { MAX_SWEEPS = 60 };

typedef struct {
  Doubles *data;
  int rows, columns;
} Matrix;
#define AT(matrix, row, column) (matrix).data[(row) * (matrix).columns + (column)]

typedef int64_t Mask __attribute__((vector_size(sizeof(Doubles))));

INLINE Doubles splat(double x) { return x - (Doubles){0}; }
INLINE Doubles choose(Mask mask, Doubles yes, Doubles no) {
  return (Doubles)v_select((Lanes)mask, (Floats)yes, (Floats)no);
}
INLINE Doubles magnitude(Doubles x) { return (Doubles)((Mask)x & INT64_MAX); }
INLINE Doubles sign_of(Doubles x) { return choose(x < 0, splat(-1), splat(1)); }
INLINE Doubles square_root(Doubles x) {
  double lanes[TINY_GROUP];
  memcpy(lanes, &x, sizeof x);
  SIMD for (int i = 0; i < TINY_GROUP; i++) lanes[i] = sqrt(lanes[i]);
  memcpy(&x, lanes, sizeof x);
  return x;
}

static void exchange(Mask mask, Doubles *x, Doubles *y, int count, int step) {
  for (int i = 0; i < count * step; i += step) {
    Doubles kept = x[i];
    x[i] = choose(mask, y[i], kept), y[i] = choose(mask, kept, y[i]);
  }
}

// It adds 0, so that no result is -0.
static void scale_column(Matrix a, int column, Doubles factor) {
  for (int i = 0; i < a.rows; i++) AT(a, i, column) = AT(a, i, column) * factor + 0;
}

static void scale_all(Matrix a, Doubles factor) {
  for (int i = 0; i < a.rows * a.columns; i++) a.data[i] *= factor;
}

static void set_identity(Matrix a) {
  for (int i = 0; i < a.rows; i++)
    for (int j = 0; j < a.columns; j++) AT(a, i, j) = splat(i == j);
}

// From row `first` on.
INLINE Doubles column_product(Matrix a, int p, Matrix b, int q, int first) {
  Doubles sum = {0};
  for (int i = first; i < a.rows; i++) sum += AT(a, i, p) * AT(b, i, q);
  return sum;
}

// Scales `a` by a power of two, so that its squares neither overflow nor vanish. Returns the factor
// that undoes it. If an element is not finite, it does nothing and returns NaN.
static Doubles normalize(Matrix a) {
  Doubles largest = splat(DBL_MIN), nan_or_zero = {0};
  for (int i = 0; i < a.rows * a.columns; i++) {
    largest = choose(magnitude(a.data[i]) > largest, magnitude(a.data[i]), largest);
    nan_or_zero += a.data[i] * 0;
  }
  Doubles scale = (Doubles)((Mask)largest & (Mask)splat(INFINITY)) + nan_or_zero;
  scale_all(a, choose(scale > 0, 1 / scale, splat(1)));
  return scale;
}

static void cholesky(Matrix a, Matrix l) {
  Mask is_definite = ~(Mask){0};
  for (int j = 0; j < a.rows; j++)
    for (int i = j; i < a.rows; i++) {
      Doubles sum = AT(a, i, j);
      for (int k = 0; k < j; k++) sum -= AT(l, i, k) * AT(l, j, k);
      if (i == j) is_definite &= sum > 0;
      AT(l, j, i) = splat(0);
      AT(l, i, j) = i == j ? square_root(sum) : sum / AT(l, j, j);
    }
  for (int i = 0; i < a.rows && v_any((Lanes)~is_definite); i++)
    for (int j = 0; j <= i; j++) AT(l, i, j) = choose(is_definite, AT(l, i, j), splat(NAN));
}

static void triangular_solve(Matrix a, Matrix x, bool is_lower, bool has_unit_diagonal) {
  for (int done = 0; done < a.rows; done++) {
    int i = is_lower ? done : a.rows - 1 - done, first = is_lower ? 0 : i + 1;
    for (int j = 0; j < x.columns; j++) {
      Doubles sum = AT(x, i, j);
      for (int k = first; k < first + done; k++) sum -= AT(a, i, k) * AT(x, k, j);
      AT(x, i, j) = has_unit_diagonal ? sum : sum / AT(a, i, i);
    }
  }
}

// Each product is rounded before it is subtracted. Only then does the elimination of a row by its
// multiple leave the exact zeros by which a singular matrix is known.
static void lu(Matrix a, Doubles *order, Doubles *sign) {
  int n = a.rows;
  for (int i = 0; i < n; i++) order[i] = splat(i);
  *sign = splat(1);
  for (int k = 0; k < n - 1; k++) {
    Doubles best = splat(k), pivot = AT(a, k, k);
    for (int i = k + 1; i < n; i++) {
      Mask is_better = magnitude(AT(a, i, k)) > magnitude(pivot);
      best = choose(is_better, splat(i), best), pivot = choose(is_better, AT(a, i, k), pivot);
    }
    *sign = choose(best == splat(k), *sign, -*sign);
    for (int i = k + 1; i < n; i++) {
      exchange(best == splat(i), &AT(a, k, 0), &AT(a, i, 0), n, 1);
      exchange(best == splat(i), &order[k], &order[i], 1, 1);
    }
    for (int i = k + 1; i < n; i++) {
      Doubles ratio = AT(a, i, k) /= choose(pivot == 0, splat(1), pivot);
      for (int j = k + 1; j < n; j++) AT(a, i, j) -= v_fma_doubles(ratio, AT(a, k, j), splat(0));
    }
  }
}

// Applies I - factor v v^T to the columns of `target` from `first`. The vector is 1 at row `k`, and
// lies below that in column `k` of `a`.
static void reflect(Matrix a, int k, Doubles factor, Matrix target, int first) {
  for (int j = first; j < target.columns; j++) {
    Doubles change = factor * (AT(target, k, j) + column_product(a, k, target, j, k + 1));
    AT(target, k, j) -= change;
    for (int i = k + 1; i < a.rows; i++) AT(target, i, j) -= change * AT(a, i, k);
  }
}

// It leaves R in the upper triangle of `a`.
static void factor_qr(Matrix a, Matrix q, Doubles *factors) {
  int steps = (int)min_int(a.rows - 1, a.columns);
  for (int k = 0; k < steps; k++) {
    Doubles head = AT(a, k, k), rest = column_product(a, k, a, k, k + 1);
    Mask is_done = rest < DBL_MIN / DBL_EPSILON;
    Doubles length = -sign_of(head) * square_root(head * head + rest);
    Doubles scale = choose(is_done, splat(0), 1 / (head - length));
    for (int i = k + 1; i < a.rows; i++) AT(a, i, k) *= scale;
    AT(a, k, k) = choose(is_done, head, length);
    factors[k] = choose(is_done, splat(0), (length - head) / length);
    reflect(a, k, factors[k], a, k + 1);
  }
  set_identity(q);
  for (int k = steps - 1; k >= 0; k--) reflect(a, k, factors[k], q, k);
}

static void qr(Matrix a, Matrix q, Matrix r, Doubles *spare) {
  Doubles scale = normalize(a);
  scale = choose(scale > 0, scale, splat(1));
  factor_qr(a, q, spare);
  for (int i = 0; i < r.rows; i++)
    for (int j = 0; j < r.columns; j++) AT(r, i, j) = j < i ? splat(0) : AT(a, i, j) * scale;
}

INLINE void rotate(Doubles *x, Doubles *y, int count, int step, Doubles cosine, Doubles sine) {
  for (int i = 0; i < count * step; i += step) {
    Doubles first = x[i], second = y[i];
    x[i] = cosine * first - sine * second;
    y[i] = cosine * second + sine * first;
  }
}

// Makes a symmetric `a` diagonal, or else the columns of any `a` orthogonal, and gathers the
// rotations in `v`.
static void jacobi(Matrix a, Matrix v, bool is_symmetric, double tolerance) {
  set_identity(v);
  bool has_moved = true;
  for (int sweep = 0; has_moved && sweep < MAX_SWEEPS; sweep++) {
    has_moved = false;
    for (int p = 0; p < a.columns; p++)
      for (int q = p + 1; q < a.columns; q++) {
        Doubles first = is_symmetric ? AT(a, p, p) : column_product(a, p, a, p, 0);
        Doubles mixed = is_symmetric ? AT(a, p, q) : column_product(a, p, a, q, 0);
        Doubles second = is_symmetric ? AT(a, q, q) : column_product(a, q, a, q, 0);
        Mask moves = mixed * mixed > tolerance * tolerance * magnitude(first * second) + DBL_MIN;
        if (!v_any((Lanes)moves)) continue;
        has_moved = true;
        Doubles half = (second - first) / 2, radius = square_root(half * half + mixed * mixed);
        Doubles side = magnitude(half) + radius, length = square_root(2 * radius * side);
        Doubles cosine = choose(moves, side / length, splat(1));
        Doubles sine = choose(moves, sign_of(half) * mixed / length, splat(0));
        rotate(&a.data[p], &a.data[q], a.rows, a.columns, cosine, sine);
        rotate(&v.data[p], &v.data[q], v.rows, v.columns, cosine, sine);
        if (!is_symmetric) continue;
        rotate(&AT(a, p, 0), &AT(a, q, 0), a.columns, 1, cosine, sine);
        AT(a, p, q) = AT(a, q, p) = choose(moves, splat(0), mixed);
      }
  }
}

// Sorts the values, with the columns of `a` and `v`, and gives those their signs.
static void arrange(Matrix values, double direction, Matrix a, Matrix v) {
  for (int end = values.columns; end > 1; end--)
    for (int j = 1; j < end; j++) {
      Mask is_before = direction * values.data[j] < direction * values.data[j - 1];
      exchange(is_before, &values.data[j - 1], &values.data[j], 1, 1);
      exchange(is_before, &a.data[j - 1], &a.data[j], a.rows, a.columns);
      exchange(is_before, &v.data[j - 1], &v.data[j], v.rows, v.columns);
    }
  for (int j = 0; j < v.columns; j++) {
    Doubles sum = {0};
    for (int i = 0; i < v.rows; i++) sum += orientation_weight(i) * AT(v, i, j);
    scale_column(a, j, sign_of(sum)), scale_column(v, j, sign_of(sum));
  }
}

static void eigh(Matrix a, Matrix values, Matrix v, double tolerance) {
  for (int i = 0; i < a.rows; i++)
    for (int j = 0; j < i; j++) AT(a, j, i) = AT(a, i, j);
  Doubles scale = normalize(a);
  jacobi(a, v, true, tolerance);
  for (int i = 0; i < a.rows; i++) values.data[i] = AT(a, i, i) * scale;
  arrange(values, 1, (Matrix){a.data, 0, 0}, v);
  scale_all(v, 1 + 0 * scale); // To pass on a NaN.
}

// A QR factorisation of the orthogonal columns gives the vectors of the longer side, even those of
// values that are 0.
static void svd(Matrix given, Matrix values, Matrix u, Matrix v, double tolerance, Doubles *spare) {
  Matrix a = given;
  if (a.rows < a.columns) {
    a = (Matrix){spare + values.columns, given.columns, given.rows};
    for (int i = 0; i < a.rows; i++)
      for (int j = 0; j < a.columns; j++) AT(a, i, j) = AT(given, j, i);
  }
  Doubles scale = normalize(a);
  jacobi(a, v, false, tolerance);
  for (int j = 0; j < a.columns; j++)
    values.data[j] = square_root(column_product(a, j, a, j, 0)) * scale;
  if (!v.rows) a.rows = 0;
  arrange(values, -1, a, v);
  factor_qr(a, u, spare);
  for (int j = 0; j < v.columns; j++) scale_column(u, j, sign_of(AT(a, j, j)));
  scale_all(u, 1 + 0 * scale), scale_all(v, 1 + 0 * scale);
}

static Matrix place(Matrices all, Doubles **unused) {
  Matrix matrix = {*unused, all.columns ? (int)all.rows : 0, (int)all.columns};
  *unused += all.rows * all.columns;
  return matrix;
}

// The last matrix also fills the lanes that are left over.
static void load_lanes(Matrix to, const void *from, DType dtype, Span span) {
  int64_t size = (int64_t)to.rows * to.columns, starts[TINY_GROUP];
  for (int lane = 0; lane < TINY_GROUP; lane++)
    starts[lane] = min_int(span.start + lane, span.end - 1) * size;
  for (int64_t i = 0; i < size; i++) {
    double *lanes = (double *)&to.data[i];
    if (dtype == DT_F32) {
      UNROLL for (int lane = 0; lane < TINY_GROUP; lane++) lanes[lane] =
          ((const float *)from)[starts[lane] + i];
    } else {
      UNROLL for (int lane = 0; lane < TINY_GROUP; lane++) lanes[lane] =
          ((const double *)from)[starts[lane] + i];
    }
  }
}

#define STORE_LANES(Type)                                                                          \
  for (int64_t index = span.start; index < span.end; index++)                                      \
    for (int64_t i = 0; i < size; i++)                                                             \
  ((Type *)to)[index * size + i] = (Type)from.data[i][index - span.start]

static void store_lanes(void *to, DType dtype, Span span, Matrix from) {
  int64_t size = (int64_t)from.rows * from.columns;
  switch (dtype) {
  case DT_F32: STORE_LANES(float); break;
  case DT_F64: STORE_LANES(double); break;
  default: STORE_LANES(int64_t);
  }
}

size_t LEVEL(tiny_linalg_scratch)(const Linalg *linalg) {
  int64_t count = (2 * linalg->in[0].rows + 1) * linalg->in[0].columns +
                  linalg->in[1].rows * linalg->in[1].columns;
  for (int i = 0; i < COUNT_OF(linalg->out); i++)
    count += linalg->out[i].rows * linalg->out[i].columns;
  return round_up(count * (int64_t)sizeof(Doubles), LINE_FLOATS * sizeof(float));
}

void LEVEL(tiny_linalg)(const Linalg *linalg, int64_t first, void *scratch) {
  Span span = span_at(first, TINY_GROUP, linalg->count);
  Doubles *spare = scratch;
  Matrix in[COUNT_OF(linalg->in)], out[COUNT_OF(linalg->out)];
  for (int i = 0; i < COUNT_OF(out); i++) out[i] = place(linalg->out[i], &spare);
  for (int i = 0; i < COUNT_OF(in); i++) {
    in[i] = place(linalg->in[i], &spare);
    load_lanes(in[i], linalg->in[i].data, linalg->dtype, span);
  }
  double tolerance = linalg->dtype == DT_F32 ? FLT_EPSILON / 64 : 2 * DBL_EPSILON;
  bool is_wide = in[0].rows < in[0].columns;
  switch (linalg->op) {
  case LINALG_CHOLESKY: cholesky(in[0], out[0]); break;
  case LINALG_TRIANGULAR_SOLVE:
    triangular_solve(in[0], out[0] = in[1], linalg->is_lower, linalg->has_unit_diagonal);
    break;
  case LINALG_LU: lu(out[0] = in[0], out[1].data, out[2].data); break;
  case LINALG_QR: qr(in[0], out[0], out[1], spare); break;
  case LINALG_HOUSEHOLDER_QR:
  case LINALG_HOUSEHOLDER_PRODUCT: break; // These are always blocked.
  case LINALG_EIGH: eigh(in[0], out[0], out[1], tolerance); break;
  case LINALG_SVD: svd(in[0], out[0], out[1 + is_wide], out[2 - is_wide], tolerance, spare);
  }
  for (int i = 0; i < COUNT_OF(out); i++)
    store_lanes(linalg->out[i].data, linalg->op == LINALG_LU && i == 1 ? DT_I64 : linalg->dtype,
                span, out[i]);
}
