// The complex Schur form, and functions of its triangle. Matrices are square, row-major and of
// c128.
//
// Givens rotations bring a matrix to Hessenberg form, and the QR algorithm with Wilkinson's shift
// then makes it triangular (Golub and Van Loan, "Matrix Computations", chapter 7).
#include <float.h>
#include <math.h>

#include "base/limits.h"
#include "runtime/reference/numbers.h"

enum { MAX_SWEEPS = 100, MAX_ROOTS = 100, LOG_TERMS = 26 };

// Applies to `t`, from both sides, and to `q` the rotation of axes `k` and `k + 1` that would take
// (a, b) to (r, 0).
static void rotate(Complex *t, Complex *q, int64_t n, int64_t k, Complex a, Complex b) {
  if (b == 0) return;
  double length = hypot(cabs(a), cabs(b));
  a /= length, b /= length;
  for (Complex *x = t + k * n, *end = x + n; x < end; x++) {
    Complex upper = *x;
    *x = conj(a) * upper + conj(b) * x[n];
    x[n] = a * x[n] - b * upper;
  }
  for (int64_t row = 0; row < 2 * n; row++) {
    Complex *x = (row < n ? t : q) + row % n * n + k, left = *x;
    *x = left * a + x[1] * b;
    x[1] = x[1] * conj(a) - left * conj(b);
  }
}

// The eigenvalue of the 2 x 2 block that ends at `last` that is nearer to that element.
static Complex wilkinson_shift(const Complex *last, int64_t n) {
  Complex half = (last[-n - 1] - *last) / 2, product = last[-n] * last[-1],
          root = csqrt(half * half + product);
  Complex divisor = cabs(half + root) > cabs(half - root) ? half + root : half - root;
  return divisor == 0 ? *last : *last - product / divisor;
}

static bool is_negligible(const Complex *diagonal, int64_t n) {
  return cabs(diagonal[-1]) <= DBL_EPSILON * (cabs(*diagonal) + cabs(diagonal[-n - 1])) + DBL_MIN;
}

// False if it does not converge, as for a matrix that is not finite.
static bool triangularize(Complex *t, Complex *q, int64_t n) {
  for (int64_t column = 0; column + 2 < n; column++) {
    limits_check();
    for (int64_t row = n - 1; row > column + 1; row--) {
      rotate(t, q, n, row - 1, t[(row - 1) * n + column], t[row * n + column]);
      t[row * n + column] = 0;
    }
  }
  for (int64_t last = n - 1, sweeps = 0; last > 0;) {
    limits_check();
    int64_t first = last;
    while (first && !is_negligible(&t[first * (n + 1)], n)) first--;
    if (first) t[first * (n + 1) - 1] = 0;
    if (first == last) {
      last--, sweeps = 0;
      continue;
    }
    if (++sweeps > MAX_SWEEPS) return false;
    const Complex *corner = &t[last * (n + 1)];
    // Another shift now and then breaks a cycle.
    Complex shift = sweeps % 10 ? wilkinson_shift(corner, n) : *corner + cabs(corner[-1]);
    rotate(t, q, n, first, t[first * (n + 1)] - shift, t[(first + 1) * n + first]);
    for (int64_t k = first + 1; k < last; k++) {
      rotate(t, q, n, k, t[k * n + k - 1], t[(k + 1) * n + k - 1]);
      t[(k + 1) * n + k - 1] = 0;
    }
  }
  return true;
}

static void square_shape(Call *call) {
  Ints dims = ints_copy(call->arena, call_min_rank(call, 0, 2));
  call_expect_dtype(call, 0, DT_C128);
  require(call, dim_merge(&dims.items[dims.count - 2], vec_last(dims)),
          "the matrices are not square");
  vec_last(dims) = dims.items[dims.count - 2];
  for (int i = 0; i < call->out_count; i++) call_result(call, i, DT_C128, dims);
}

static void schur(Call *call) {
  int64_t n = vec_last(dims_of(call->in[0])), total = tensor_count(call->in[0]);
  Complex *t = memcpy(call->out[0]->data, call->in[0]->data, tensor_size(call->in[0])),
          *q = call->out[1]->data;
  for (const Complex *end = t + total; t < end; t += n * n, q += n * n) {
    for (int64_t i = 0; i < n * n; i++) q[i] = i % (n + 1) == 0;
    if (!triangularize(t, q, n))
      for (int64_t i = 0; i < n * n; i++) t[i] = q[i] = CMPLX(NAN, NAN);
  }
}

// The sum over k from `start` up to `end` of a[row][k] b[k][column].
static Complex partial_product(const Complex *a_row, const Complex *b_column, int64_t n,
                               int64_t start, int64_t end) {
  Complex sum = 0;
  for (int64_t k = start; k < end; k++) sum += a_row[k] * b_column[k * n];
  return sum;
}

// Björck and Hammarling's recurrence, in place.
static void take_root(Complex *t, int64_t n) {
  for (int64_t column = 0; column < n; column++) {
    limits_check();
    t[column * (n + 1)] = csqrt(t[column * (n + 1)]);
    for (int64_t row = column - 1; row >= 0; row--) {
      Complex rest =
          t[row * n + column] - partial_product(t + row * n, t + column, n, row + 1, column);
      t[row * n + column] = rest == 0 ? 0 : rest / (t[row * (n + 1)] + t[column * (n + 1)]);
    }
  }
}

static double distance_from_identity(const Complex *t, int64_t n) {
  double squares = 0;
  for (int64_t i = 0; i < n * n; i++) squares += pow(cabs(t[i] - (i % (n + 1) == 0)), 2);
  return sqrt(squares);
}

// Inverse scaling and squaring: roots until it is near the identity, and then the Mercator series.
static void take_logarithm(Complex *t, int64_t n, Complex *x) {
  int roots = 0;
  for (; roots < MAX_ROOTS && distance_from_identity(t, n) > 0.25; roots++) take_root(t, n);
  for (int64_t i = 0; i < n * n; i++) {
    x[i] = roots < MAX_ROOTS ? (i % (n + 1) == 0) - t[i] : NAN;
    t[i] = 0;
  }
  for (int term = LOG_TERMS; term; term--) {
    limits_check();
    for (int64_t i = 0; i < n; i++) t[i * (n + 1)] -= ldexp(1.0 / term, roots);
    for (int64_t row = 0; row < n; row++)
      for (int64_t column = row; column < n; column++)
        t[row * n + column] = partial_product(x + row * n, t + column, n, row, column + 1);
  }
}

// By back substitution. Equal eigenvalues are taken to differ by a rounding error.
static void find_eigenvectors(Complex *t, int64_t n, Complex *vectors) {
  double least = DBL_MIN;
  for (int64_t i = 0; i < n * n; i++) least = fmax(least, DBL_EPSILON * cabs(t[i]));
  memset(vectors, 0, n * n * sizeof *vectors);
  for (int64_t column = 0; column < n; column++) {
    limits_check();
    vectors[column * (n + 1)] = 1;
    for (int64_t row = column - 1; row >= 0; row--) {
      Complex gap = t[column * (n + 1)] - t[row * (n + 1)];
      vectors[row * n + column] =
          partial_product(t + row * n, vectors + column, n, row + 1, column + 1) /
          (gap == 0 ? least : gap);
    }
  }
  memcpy(t, vectors, n * n * sizeof *t);
}

static void triangular_function(Call *call) {
  int64_t n = vec_last(dims_of(call->in[0])), total = tensor_count(call->in[0]);
  Complex *t = memcpy(call->out[0]->data, call->in[0]->data, tensor_size(call->in[0])),
          *spare = BUFFER(call, Complex, n * n);
  for (const Complex *end = t + total; t < end; t += n * n) {
    if (param_is(call->params, "function", "sqrt"))
      take_root(t, n);
    else if (param_is(call->params, "function", "log"))
      take_logarithm(t, n, spare);
    else
      find_eigenvectors(t, n, spare);
  }
}

const Kernel schur_kernels[] = {
    {"exec.schur", square_shape, .run = schur},
    {"exec.triangular_function", square_shape, .run = triangular_function},
    {0},
};
