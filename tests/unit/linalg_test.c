// The tuned factorisations: against the reference where the result is unique, and against their
// definitions on matrices that are singular, graded or near the ends of the range.
#include "base/limits.h"
#include "kernels.h"

static Param flag(const char *name, bool value) { return (Param){.name = name, .integer = value}; }

static double element(const Tensor *tensor, int64_t index, int64_t row, int64_t column) {
  const int64_t *dims = tensor->shape.dims;
  return load_float(tensor->dtype, tensor->data, (index * dims[1] + row) * dims[2] + column);
}

static void set_element(Tensor *tensor, int64_t index, int64_t row, int64_t column, double value) {
  const int64_t *dims = tensor->shape.dims;
  store_float(tensor->dtype, tensor->data, (index * dims[1] + row) * dims[2] + column, value);
}

#define FOR_ELEMENTS(tensor)                                                                       \
  for (int64_t b = 0; b < (tensor).shape.dims[0]; b++)                                             \
    for (int64_t i = 0; i < (tensor).shape.dims[1]; i++)                                           \
      for (int64_t j = 0; j < (tensor).shape.dims[2]; j++)

static int64_t pick_order(Trial *trial, int64_t most) {
  return pick(trial, 1, one_in(trial, 8) ? most : PICK_OF(trial, int64_t, 4, 9, 20, most / 2));
}

static Tensor random_matrices(Trial *trial, DType dtype, int64_t rows, int64_t columns) {
  int64_t count = pick(trial, 1, max_int(rows, columns) <= 24 && one_in(trial, 2) ? 20 : 2);
  trial->must_be_tuned = true;
  allow_error(trial, dtype, 40 * (double)(rows + columns), 1);
  return uniform_tensor(trial, dtype, INTS(count, rows, columns), -1, 1);
}

// Far from singular, with eigenvalues and singular values that are well apart.
static Tensor dominant_matrices(Trial *trial, int64_t rows, int64_t columns) {
  Tensor a =
      random_matrices(trial, PICK_DTYPE(trial, DT_F64, DT_F32, DT_F32, DT_F16), rows, columns);
  FOR_ELEMENTS(a) {
    double noise = element(&a, b, i, j) / sqrt((double)max_int(rows, columns));
    set_element(&a, b, i, j, i == j ? 2 + (double)i : noise / 2);
  }
  return a;
}

// Puts NaN in the triangle that must not be read.
static void spoil_triangle(Tensor *a, bool keeps_lower) {
  FOR_ELEMENTS(*a) if (keeps_lower ? j > i : j < i) set_element(a, b, i, j, NAN);
}

static void cholesky(Trial *trial) {
  int64_t n = pick_order(trial, 120), place = pick(trial, 0, n - 1);
  Tensor a = dominant_matrices(trial, n, n);
  spoil_triangle(&a, true);
  if (one_in(trial, 4)) set_element(&a, 0, place, place, PICK_OF(trial, double, 0, -1, NAN));
  run_op(trial, "exec.cholesky", NO_PARAMS, TENSORS(a), 1);
}

static void triangular_solve(Trial *trial) {
  int64_t n = pick_order(trial, 90), width = one_in(trial, 10) ? 410 : pick_order(trial, 70);
  bool is_lower = one_in(trial, 2), has_unit_diagonal = one_in(trial, 2);
  Tensor a = dominant_matrices(trial, n, n);
  spoil_triangle(&a, is_lower);
  Tensor b = uniform_tensor(trial, a.dtype, INTS(a.shape.dims[0], n, width), -1, 1);
  run_op(trial, "exec.triangular_solve",
         PARAMS(flag("lower", is_lower), flag("unit_diagonal", has_unit_diagonal)), TENSORS(a, b),
         1);
}

// The rows are shuffled, so the pivots are clear but not in place.
static void lu(Trial *trial) {
  int64_t n = pick_order(trial, 110), zero_column = one_in(trial, 5) ? n - 1 : -1;
  Tensor sorted = dominant_matrices(trial, n, n),
         a = blank_tensor(trial, sorted.dtype, dims_of(&sorted));
  Ints order = random_permutation(trial, (int)n);
  FOR_ELEMENTS(a)
  set_element(&a, b, i, j, j == zero_column ? 0 : element(&sorted, b, order.items[(i + b) % n], j));
  run_op(trial, "exec.lu", NO_PARAMS, TENSORS(a), 3);
}

static void lu_of_multiples(Trial *trial) {
  int64_t n = pick(trial, 2, 8);
  Tensor a = blank_tensor(trial, PICK_DTYPE(trial, DT_F32, DT_F64), INTS(1, n, n));
  FOR_ELEMENTS(a) set_element(&a, b, i, j, (i ? 3 : 1) * (double)(2 << j));
  run_op(trial, "exec.lu", NO_PARAMS, TENSORS(a), 3);
  assert_true(element(trial->outputs.items, 0, 1, 1) == 0);
}

static void qr(Trial *trial) {
  int64_t m = pick_order(trial, 90), n = one_in(trial, 3) ? m : pick_order(trial, 90);
  Tensor a = dominant_matrices(trial, m, n);
  FOR_ELEMENTS(a) if (i == j && one_in(trial, 2)) set_element(&a, b, i, j, -element(&a, b, i, j));
  run_op(trial, "exec.qr", PARAMS(flag("full", one_in(trial, 2))), TENSORS(a), 2);
}

static void householder(Trial *trial) {
  int64_t m = pick_order(trial, 120), n = one_in(trial, 3) ? m : pick_order(trial, 90);
  run_op(trial, "exec.householder_qr", NO_PARAMS, TENSORS(dominant_matrices(trial, m, n)), 2);
}

// The factors are small, as the reflectors are not orthogonal.
static void householder_product(Trial *trial) {
  int64_t m = pick_order(trial, 120), n = pick(trial, 1, m);
  Tensor a = dominant_matrices(trial, m, n);
  Tensor factors = uniform_tensor(trial, a.dtype, INTS(a.shape.dims[0], pick(trial, 1, n)), 0, 1);
  run_op(trial, "exec.householder_product", NO_PARAMS, TENSORS(a, factors), 1);
}

static void eigh(Trial *trial) {
  int64_t n = pick_order(trial, 44);
  Tensor a = dominant_matrices(trial, n, n);
  spoil_triangle(&a, true);
  if (one_in(trial, 8)) set_element(&a, 0, n - 1, 0, one_in(trial, 2) ? NAN : INFINITY);
  run_op(trial, "exec.eigh", PARAMS(flag("values_only", one_in(trial, 3))), TENSORS(a), 2);
}

static void svd(Trial *trial) {
  int64_t m = pick_order(trial, 44), n = one_in(trial, 3) ? m : pick_order(trial, 44);
  Tensor a = dominant_matrices(trial, m, n);
  if (one_in(trial, 8)) set_element(&a, 0, m - 1, 0, one_in(trial, 2) ? NAN : INFINITY);
  run_op(trial, "exec.svd", PARAMS(flag("values_only", one_in(trial, 3))), TENSORS(a), 3);
}

// The elements are at most `scale`. A square matrix is symmetric if that is asked.
static Tensor hard_matrices(Trial *trial, int64_t m, int64_t n, bool is_symmetric, double *scale) {
  Tensor a = random_matrices(trial, one_in(trial, 2) ? DT_F32 : DT_F64, m, n);
  int64_t kind = pick(trial, 0, 8), longer = max_int(m, n);
  double decay = random_float(&trial->random, 1, 300) / (double)longer;
  *scale = ldexp(1, (int)pick(trial, -1, 1) * (a.dtype == DT_F32 ? 100 : 900));
  FOR_ELEMENTS(a) {
    double x = element(&a, b, i, j), values[] = {
                                         x,
                                         0,
                                         1,
                                         (i + j) % 3 == 0,
                                         1 / (double)(1 + i + j),
                                         x * exp2(-decay * (double)(i + j)),
                                         x * exp2(-decay * (double)(m + n - 2 - i - j)),
                                         fabs(x) < 2 / (double)longer,
                                         i == j + 1 || j == i + 1 || (i == j && x > 0.5),
                                     };
    set_element(&a, b, i, j, is_symmetric && j < i ? element(&a, b, j, i) : values[kind] * *scale);
  }
  return a;
}

static void assert_small(const Trial *trial, double error, const char *what) {
  if (fabs(error) <= trial->tolerance / 4) return;
  print_error("seed %d, %s: %s: %s is off by %g\n", trial->seed, cpu_level_name(&trial->cpu),
              trial->description, what, error);
  assert_true(fabs(error) <= trial->tolerance / 4);
}

static void assert_orthonormal(const Trial *trial, const Tensor *q) {
  for (int64_t b = 0; b < q->shape.dims[0]; b++)
    for (int64_t i = 0; i < q->shape.dims[2]; i++)
      for (int64_t j = 0; j <= i; j++) {
        double sum = 0;
        for (int64_t k = 0; k < q->shape.dims[1]; k++)
          sum += element(q, b, k, i) * element(q, b, k, j);
        assert_small(trial, sum - (i == j), "a product of vectors");
      }
}

static void definitions(Trial *trial) {
  if (!is_tuned(&trial->cpu)) return;
  enum { QR, EIGH, SVD } op = pick(trial, QR, SVD);
  int64_t m = pick_order(trial, 76), n = op == EIGH || one_in(trial, 2) ? m : pick_order(trial, 76);
  double scale;
  Tensor a = hard_matrices(trial, m, n, op == EIGH, &scale);
  const char *const names[] = {"exec.qr", "exec.eigh", "exec.svd"};
  run_op(trial, names[op], PARAMS(flag("full", one_in(trial, 2))), TENSORS(a), op == SVD ? 3 : 2);
  const Tensor *values = trial->outputs.items, *left = values + (op != QR),
               *right = &vec_last(trial->outputs);
  assert_orthonormal(trial, left);
  if (op == SVD) assert_orthonormal(trial, right);
  int64_t count = min_int(m, n);
  FOR_ELEMENTS(a) {
    double sum = 0, last = op == EIGH ? -INFINITY : INFINITY;
    for (int64_t k = 0; k < count; k++) {
      if (op == QR) {
        sum += element(left, b, i, k) * element(right, b, k, j);
        continue;
      }
      double value = load_float(a.dtype, values->data, b * count + k);
      assert_true(op == EIGH ? value >= last : value <= last && value >= 0);
      sum += element(left, b, i, k) * (last = value) * element(right, b, j, k);
    }
    assert_small(trial, (sum - element(&a, b, i, j)) / scale, "the product");
  }
}

static void factorize_large_batch(void *argument) {
  Trial *trial = argument;
  run_op(trial, "exec.svd", NO_PARAMS,
         TENSORS(uniform_tensor(trial, DT_F32, INTS(3, 40, 40), -1, 1)), 3);
}

static void cancelled(Trial *trial) {
  atomic_bool is_cancelled = true;
  Limits limits;
  limits_init(&limits, NULL, 0);
  limits.is_cancelled = &is_cancelled;
  Limits *outer = limits_enter(&limits);
  bool has_returned = call_guarded(factorize_large_batch, trial);
  limits_enter(outer);
  assert_true(!has_returned);
  assert_int_equal(limits.stop, STOPPED_BY_CANCEL);
}

TEST(cholesky_factors_agree) { compare_levels(100, cholesky); }
TEST(triangular_systems_agree) { compare_levels(100, triangular_solve); }
TEST(lu_factors_agree) { compare_levels(100, lu); }
TEST(a_multiple_of_a_row_leaves_a_pivot_of_zero) { compare_levels(10, lu_of_multiples); }
TEST(qr_factors_agree) { compare_levels(100, qr); }
TEST(reflectors_agree) { compare_levels(40, householder); }
TEST(products_of_reflectors_agree) { compare_levels(40, householder_product); }
TEST(eigenvectors_agree) { compare_levels(80, eigh); }
TEST(singular_vectors_agree) { compare_levels(80, svd); }
TEST(hard_matrices_meet_the_definitions) { compare_levels(300, definitions); }
TEST(a_cancelled_job_stops) { compare_levels(4, cancelled); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(cholesky_factors_agree),
      cmocka_unit_test(triangular_systems_agree),
      cmocka_unit_test(lu_factors_agree),
      cmocka_unit_test(a_multiple_of_a_row_leaves_a_pivot_of_zero),
      cmocka_unit_test(qr_factors_agree),
      cmocka_unit_test(reflectors_agree),
      cmocka_unit_test(products_of_reflectors_agree),
      cmocka_unit_test(eigenvectors_agree),
      cmocka_unit_test(singular_vectors_agree),
      cmocka_unit_test(hard_matrices_meet_the_definitions),
      cmocka_unit_test(a_cancelled_job_stops),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
