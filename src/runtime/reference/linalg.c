// Factorisations of batches of matrices. Every type is computed in complex doubles.
#include <float.h>
#include <math.h>

#include "base/limits.h"
#include "kernels/linalg.h"
#include "runtime/reference/numbers.h"

typedef struct {
  int64_t rows, columns;
  Complex *data;
} Matrix;
#define AT(matrix, row, column) (matrix).data[(row) * (matrix).columns + (column)]

enum { MAX_RESULTS = 3, MAX_SWEEPS = 60 };

static Matrix matrix_create(Call *call, int64_t rows, int64_t columns) {
  return (Matrix){rows, columns, BUFFER(call, Complex, dim_multiply(rows, columns))};
}

static void set_identity(Matrix matrix) {
  for (int64_t i = 0; i < matrix.rows; i++)
    for (int64_t j = 0; j < matrix.columns; j++) AT(matrix, i, j) = i == j;
}

static double squared(Complex x) { return creal(x) * creal(x) + cimag(x) * cimag(x); }
static Complex phase_of(Complex x) { return x == 0 ? 1 : x / cabs(x); }

// For a shape function: the first operand, as a batch of matrices.
typedef struct {
  DType dtype;
  Ints dims; // Of the batch.
  int64_t rows, columns;
} BatchType;

static BatchType batch_type(Call *call, bool is_square) {
  call_common_dtype(call, 0, call->in_count);
  BatchType type = {call_inexact_dtype(call, 0), call_min_rank(call, 0, 2), 0, 0};
  type.columns = vec_pop(&type.dims);
  type.rows = vec_pop(&type.dims);
  require(call, !is_square || dim_merge(&type.rows, type.columns),
          "the matrices of %s are not square", shape_text(&call->in[0]->shape).text);
  return type;
}

// `own` is the shape of the result for one matrix.
static void batch_result(Call *call, BatchType type, int result, Ints own) {
  call_result(call, result, type.dtype, dims_concat(call->arena, type.dims, own));
}

// The matrices of the operands and results of one call. A number is [1, 1], and a vector [1, n].
typedef struct {
  Call *call;
  int64_t count, index;
  Matrix in[2], out[MAX_RESULTS];
} Batch;

static Matrix matrix_like(Call *call, const Tensor *tensor, int batch_rank) {
  Ints dims = dims_of(tensor);
  int rank = dims.count - batch_rank;
  return matrix_create(call, rank == 2 ? dims.items[batch_rank] : 1, rank ? vec_last(dims) : 1);
}

static Batch batch_create(Call *call) {
  int rank = call->in[0]->shape.rank - 2;
  Batch batch = {call, shape_product(&call->in[0]->shape, 0, rank), .index = -1};
  for (int i = 0; i < call->in_count; i++) batch.in[i] = matrix_like(call, call->in[i], rank);
  for (int i = 0; i < call->out_count; i++) batch.out[i] = matrix_like(call, call->out[i], rank);
  return batch;
}

static Tensor part_of(const Tensor *tensor, Matrix matrix, int64_t index) {
  int64_t count = matrix.rows * matrix.columns;
  return (Tensor){tensor->dtype, {1, {count}}, element_at(tensor, index * count)};
}

// Stores the results for the current matrix, and loads the next one if there is any.
static bool batch_next(Batch *batch) {
  Call *call = batch->call;
  limits_check();
  for (int i = 0; batch->index >= 0 && i < call->out_count; i++) {
    if (!tensor_count(call->out[i])) continue;
    Tensor part = part_of(call->out[i], batch->out[i], batch->index);
    convert_elements(&part, &(Tensor){DT_C128, part.shape, batch->out[i].data});
  }
  if (++batch->index == batch->count) return false;
  for (int i = 0; i < call->in_count; i++) {
    Tensor part = part_of(call->in[i], batch->in[i], batch->index);
    convert_elements(&(Tensor){DT_C128, part.shape, batch->in[i].data}, &part);
  }
  return true;
}

static void cholesky_shape(Call *call) {
  BatchType type = batch_type(call, true);
  batch_result(call, type, 0, INTS(type.rows, type.rows));
}

// A matrix that is not positive definite gives NaN.
static void cholesky(Call *call) {
  Batch batch = batch_create(call);
  int64_t n = batch.in[0].rows;
  while (batch_next(&batch)) {
    Matrix a = batch.in[0], l = batch.out[0];
    bool is_definite = true;
    for (int64_t i = 0; i < n; i++) {
      limits_check();
      for (int64_t j = 0; j < n; j++) {
        Complex sum = AT(a, i, j);
        for (int64_t k = 0; j <= i && k < j; k++) sum -= AT(l, i, k) * conj(AT(l, j, k));
        is_definite &= j != i || creal(sum) > 0;
        AT(l, i, j) = j > i ? 0 : j == i ? sqrt(creal(sum)) : sum / AT(l, j, j);
      }
    }
    for (int64_t i = 0; !is_definite && i < n * n; i++) l.data[i] = i % n <= i / n ? NAN : 0;
  }
}

static void triangular_solve_shape(Call *call) {
  BatchType type = batch_type(call, true);
  Ints b = call_min_rank(call, 1, 2);
  Ints dims = dims_concat(call->arena, type.dims, INTS(type.rows, vec_last(b)));
  call_result(call, 0, type.dtype, call_same_dims(call, b, dims));
}

static void triangular_solve(Call *call) {
  Batch batch = batch_create(call);
  int64_t n = batch.in[1].rows, width = batch.in[1].columns;
  bool is_lower = param_bool(call->params, "lower"),
       has_unit_diagonal = param_bool(call->params, "unit_diagonal");
  while (batch_next(&batch)) {
    Matrix a = batch.in[0], x = batch.out[0];
    for (int64_t step = 0; step < n; step++) {
      limits_check();
      int64_t i = is_lower ? step : n - 1 - step, first = is_lower ? 0 : i + 1;
      for (int64_t j = 0; j < width; j++) {
        Complex sum = AT(batch.in[1], i, j);
        for (int64_t k = first; k < first + step; k++) sum -= AT(a, i, k) * AT(x, k, j);
        AT(x, i, j) = has_unit_diagonal ? sum : sum / AT(a, i, i);
      }
    }
  }
}

static void swap(Complex *a, Complex *b, int64_t count, int64_t step) {
  for (int64_t i = 0; i < count * step; i += step) {
    Complex kept = a[i];
    a[i] = b[i];
    b[i] = kept;
  }
}

static void lu_shape(Call *call) {
  BatchType type = batch_type(call, true);
  batch_result(call, type, 0, INTS(type.rows, type.rows));
  batch_result(call, type, 2, NO_INTS);
  type.dtype = DT_I64;
  batch_result(call, type, 1, INTS(type.rows));
}

static void lu(Call *call) {
  Batch batch = batch_create(call);
  int64_t n = batch.in[0].rows;
  while (batch_next(&batch)) {
    Matrix a = batch.out[0];
    Complex *order = batch.out[1].data, *sign = batch.out[2].data;
    memcpy(a.data, batch.in[0].data, n * n * sizeof(Complex));
    for (int64_t i = 0; i < n; i++) order[i] = (double)i;
    *sign = 1;
    for (int64_t k = 0; k < n; k++) {
      limits_check();
      int64_t pivot = k;
      for (int64_t i = k + 1; i < n; i++)
        if (cabs(AT(a, i, k)) > cabs(AT(a, pivot, k))) pivot = i;
      swap(&AT(a, k, 0), &AT(a, pivot, 0), n, 1);
      swap(&order[k], &order[pivot], 1, 1);
      if (pivot != k) *sign = -*sign;
      for (int64_t i = k + 1; i < n && AT(a, k, k) != 0; i++) {
        AT(a, i, k) /= AT(a, k, k);
        for (int64_t j = k + 1; j < n; j++) AT(a, i, j) -= AT(a, i, k) * AT(a, k, j);
      }
    }
  }
}

// Applies I - factor v v* to the columns of `target` from `first`. The vector is 1 at row `k`, and
// lies below that in column `k` of `a`.
static void reflect(Matrix a, int64_t k, Complex factor, Matrix target, int64_t first) {
  limits_check();
  for (int64_t j = first; j < target.columns; j++) {
    Complex sum = AT(target, k, j);
    for (int64_t i = k + 1; i < a.rows; i++) sum += conj(AT(a, i, k)) * AT(target, i, j);
    AT(target, k, j) -= factor * sum;
    for (int64_t i = k + 1; i < a.rows; i++) AT(target, i, j) -= factor * sum * AT(a, i, k);
  }
}

// Householder's method, with LAPACK's signs. It leaves R in the upper triangle of `a`.
static void find_reflectors(Matrix a, Complex *factors) {
  int64_t steps = min_int(a.rows, a.columns);
  for (int64_t k = 0; k < steps; k++) {
    Complex head = AT(a, k, k);
    double tail = 0;
    for (int64_t i = k + 1; i < a.rows; i++) tail += squared(AT(a, i, k));
    factors[k] = 0;
    if (tail == 0 && cimag(head) == 0) continue;
    double length = (creal(head) >= 0 ? -1 : 1) * sqrt(squared(head) + tail);
    for (int64_t i = k + 1; i < a.rows; i++) AT(a, i, k) /= head - length;
    AT(a, k, k) = length;
    factors[k] = (length - head) / length;
    reflect(a, k, conj(factors[k]), a, k + 1);
  }
}

static void multiply_reflectors(Matrix a, const Complex *factors, int64_t count, Matrix q) {
  set_identity(q);
  for (int64_t k = count - 1; k >= 0; k--) reflect(a, k, factors[k], q, 0);
}

static void factor_qr(Matrix a, Matrix q, Complex *factors) {
  find_reflectors(a, factors);
  multiply_reflectors(a, factors, min_int(a.rows, a.columns), q);
}

static void householder_qr_shape(Call *call) {
  BatchType type = batch_type(call, false);
  batch_result(call, type, 0, INTS(type.rows, type.columns));
  batch_result(call, type, 1, INTS(min_int(type.rows, type.columns)));
}

static void householder_qr(Call *call) {
  Batch batch = batch_create(call);
  Matrix a = batch.in[0] = batch.out[0];
  while (batch_next(&batch)) find_reflectors(a, batch.out[1].data);
}

static void householder_product_shape(Call *call) {
  BatchType type = batch_type(call, false);
  Ints factors = call_min_rank(call, 1, 1);
  int64_t count = vec_last(factors), most = min_int(type.rows, type.columns);
  call_same_dims(call, factors, dims_concat(call->arena, type.dims, INTS(count)));
  require(call, most == DYNAMIC || count <= most, "there are more factors than reflectors");
  batch_result(call, type, 0, INTS(type.rows, type.columns));
}

static void householder_product(Call *call) {
  Batch batch = batch_create(call);
  while (batch_next(&batch))
    multiply_reflectors(batch.in[0], batch.in[1].data, batch.in[1].columns, batch.out[0]);
}

// The least of the two sizes is DYNAMIC if either is.
static void qr_shape(Call *call) {
  BatchType type = batch_type(call, false);
  int64_t inner = param_bool(call->params, "full") ? type.rows : min_int(type.rows, type.columns);
  batch_result(call, type, 0, INTS(type.rows, inner));
  batch_result(call, type, 1, INTS(inner, type.columns));
}

static void qr(Call *call) {
  Batch batch = batch_create(call);
  int64_t m = batch.in[0].rows, n = batch.in[0].columns, inner = batch.out[1].rows;
  Complex *factors = BUFFER(call, Complex, min_int(m, n));
  while (batch_next(&batch)) {
    factor_qr(batch.in[0], batch.out[0], factors);
    for (int64_t i = 0; i < inner * n; i++)
      batch.out[1].data[i] = i % n >= i / n ? batch.in[0].data[i] : 0;
  }
}

// The unitary change of two axes that makes [[a, b], [b*, d]] diagonal.
typedef struct {
  double cosine;
  Complex sine;
} Rotation;

static bool find_rotation(double a, Complex b, double d, Rotation *rotation) {
  if (!(cabs(b) > DBL_EPSILON * sqrt(fabs(a)) * sqrt(fabs(d)) && cabs(b) > DBL_MIN)) return false;
  double ratio = (d - a) / (2 * cabs(b)),
         tangent = copysign(1, ratio) / (fabs(ratio) + hypot(1, ratio));
  rotation->cosine = 1 / hypot(1, tangent);
  rotation->sine = rotation->cosine * tangent * phase_of(b);
  return true;
}

static void rotate(Complex *x, Complex *y, int64_t count, int64_t step, double cosine,
                   Complex sine) {
  for (int64_t i = 0; i < count * step; i += step) {
    Complex first = x[i];
    x[i] = cosine * first - conj(sine) * y[i];
    y[i] = sine * first + cosine * y[i];
  }
}

static void rotate_columns(Matrix a, int64_t p, int64_t q, Rotation by) {
  rotate(&a.data[p], &a.data[q], a.rows, a.columns, by.cosine, by.sine);
}

static Complex column_product(Matrix a, int64_t p, int64_t q) {
  Complex sum = 0;
  for (int64_t i = 0; i < a.rows; i++) sum += conj(AT(a, i, p)) * AT(a, i, q);
  return sum;
}

// Jacobi's method. It makes a Hermitian `a` diagonal, or else the columns of any `a` orthogonal,
// and gathers the rotations in `v`.
static void jacobi(Matrix a, Matrix v, bool is_hermitian) {
  set_identity(v);
  bool has_moved = true;
  for (int sweep = 0; has_moved && sweep < MAX_SWEEPS; sweep++) {
    has_moved = false;
    for (int64_t p = 0; p < a.columns; p++)
      for (int64_t q = p + 1; q < a.columns; q++) {
        limits_check();
        Rotation by;
        if (is_hermitian ? !find_rotation(creal(AT(a, p, p)), AT(a, p, q), creal(AT(a, q, q)), &by)
                         : !find_rotation(creal(column_product(a, p, p)), column_product(a, p, q),
                                          creal(column_product(a, q, q)), &by))
          continue;
        has_moved = true;
        rotate_columns(a, p, q, by);
        rotate_columns(v, p, q, by);
        if (!is_hermitian) continue;
        rotate(&AT(a, p, 0), &AT(a, q, 0), a.columns, 1, by.cosine, conj(by.sine));
        AT(a, p, q) = AT(a, q, p) = 0;
      }
  }
}

static void sort_columns(Complex *values, double direction, Matrix a, Matrix v) {
  for (int64_t i = 0; i < v.columns; i++) {
    int64_t best = i;
    for (int64_t j = i + 1; j < v.columns; j++)
      if (direction * creal(values[j] - values[best]) < 0) best = j;
    swap(&values[i], &values[best], 1, 1);
    swap(&a.data[i], &a.data[best], a.rows, a.columns);
    swap(&v.data[i], &v.data[best], v.rows, v.columns);
  }
}

static void orient_columns(Matrix a, Matrix v) {
  for (int64_t j = 0; j < v.columns; j++) {
    Complex sum = 0;
    for (int64_t i = 0; i < v.rows; i++) sum += orientation_weight(i) * AT(v, i, j);
    for (int64_t i = 0; i < a.rows; i++) AT(a, i, j) = AT(a, i, j) * conj(phase_of(sum)) + 0;
    for (int64_t i = 0; i < v.rows; i++) AT(v, i, j) = AT(v, i, j) * conj(phase_of(sum)) + 0;
  }
}

// If an element of `a` is not finite, this makes all the results NaN, and returns true.
static bool spoils_results(Batch *batch, Matrix a) {
  bool is_finite = true;
  for (int64_t i = 0; i < a.rows * a.columns; i++)
    is_finite &= isfinite(creal(a.data[i])) && isfinite(cimag(a.data[i]));
  for (Matrix *out = batch->out; !is_finite && out < batch->out + MAX_RESULTS; out++)
    for (int64_t i = 0; i < out->rows * out->columns; i++) out->data[i] = NAN;
  return !is_finite;
}

// How many vectors of `count` the op gives.
static int64_t wanted_vectors(const Call *call, int64_t count) {
  return param_bool(call->params, "values_only") ? 0 : count;
}

static void eigh_shape(Call *call) {
  BatchType type = batch_type(call, true);
  batch_result(call, type, 0, INTS(type.rows));
  batch_result(call, type, 1, INTS(type.rows, wanted_vectors(call, type.rows)));
}

static void eigh(Call *call) {
  Batch batch = batch_create(call);
  int64_t n = batch.in[0].rows;
  Matrix a = batch.in[0], v = batch.out[1].columns ? batch.out[1] : matrix_create(call, n, n);
  while (batch_next(&batch)) {
    for (int64_t i = 0; i < n; i++)
      for (int64_t j = 0; j < i; j++) AT(a, j, i) = conj(AT(a, i, j));
    if (spoils_results(&batch, a)) continue;
    jacobi(a, v, true);
    for (int64_t i = 0; i < n; i++) batch.out[0].data[i] = creal(AT(a, i, i));
    sort_columns(batch.out[0].data, 1, a, v);
    orient_columns(a, v);
  }
}

static void svd_shape(Call *call) {
  BatchType type = batch_type(call, false);
  int64_t m = type.rows, n = type.columns, count = min_int(m, n);
  bool is_full = param_bool(call->params, "full");
  batch_result(call, type, 0, INTS(count));
  batch_result(call, type, 1, INTS(m, wanted_vectors(call, is_full ? m : count)));
  batch_result(call, type, 2, INTS(n, wanted_vectors(call, is_full ? n : count)));
}

// A wide matrix is done by its adjoint. A QR factorisation of the orthogonal columns gives the left
// vectors, even those of values that are 0.
static void svd(Call *call) {
  Batch batch = batch_create(call);
  int64_t m = batch.in[0].rows, n = batch.in[0].columns, count = min_int(m, n);
  bool is_wide = m < n;
  Matrix a = matrix_create(call, max_int(m, n), count);
  Complex *factors = BUFFER(call, Complex, count);
  Matrix u = batch.out[is_wide ? 2 : 1], v = batch.out[is_wide ? 1 : 2];
  if (!v.columns) v = matrix_create(call, count, count);
  while (batch_next(&batch)) {
    for (int64_t i = 0; i < a.rows; i++)
      for (int64_t j = 0; j < count; j++)
        AT(a, i, j) = is_wide ? conj(AT(batch.in[0], j, i)) : AT(batch.in[0], i, j);
    if (spoils_results(&batch, a)) continue;
    jacobi(a, v, false);
    for (int64_t j = 0; j < count; j++) batch.out[0].data[j] = sqrt(creal(column_product(a, j, j)));
    sort_columns(batch.out[0].data, -1, a, v);
    if (!u.columns) continue;
    orient_columns(a, v);
    factor_qr(a, u, factors);
    for (int64_t i = 0; i < u.rows; i++)
      for (int64_t j = 0; j < count; j++) AT(u, i, j) *= phase_of(AT(a, j, j));
  }
}

const Kernel linalg_kernels[] = {
    {"exec.cholesky", cholesky_shape, .run = cholesky},
    {"exec.triangular_solve", triangular_solve_shape, .run = triangular_solve},
    {"exec.lu", lu_shape, .run = lu},
    {"exec.qr", qr_shape, .run = qr},
    {"exec.householder_qr", householder_qr_shape, .run = householder_qr},
    {"exec.householder_product", householder_product_shape, .run = householder_product},
    {"exec.eigh", eigh_shape, .run = eigh},
    {"exec.svd", svd_shape, .run = svd},
    {0},
};
