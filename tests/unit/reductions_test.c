// The tuned reductions and scans, and the kernels that work along rows.
#include "kernels.h"

// Factors whose products are exact in any order.
static Tensor random_factors(Trial *trial, DType dtype, Ints dims) {
  Tensor x = noise_tensor(trial, dtype, dims);
  for (int64_t i = 0, count = tensor_count(&x); i < count && dtype != DT_BOOL; i++)
    if (!is_inexact(dtype))
      store_int(dtype, x.data, i, load_int(dtype, x.data, i) | 1);
    else if (dtype_is_complex(dtype))
      store_number(&x, i, (Number){.c = PICK_OF(trial, Complex, 1, -1, I, -I)});
    else
      store_float(dtype, x.data, i,
                  (one_in(trial, 2) ? 1 : -1) * (one_in(trial, count / 8 + 1) ? 2 : 1));
  return x;
}

static Tensor random_terms(Trial *trial, const char *combiner, DType dtype, Ints dims) {
  if (!strcmp(combiner, "mul")) return random_factors(trial, dtype, dims);
  if (dtype == DT_BOOL) { // One stands out, so that the results differ.
    Tensor x = blank_tensor(trial, dtype, dims);
    bool usual = !strcmp(combiner, "min");
    memset(x.data, usual, tensor_size(&x));
    if (tensor_count(&x)) ((bool *)x.data)[pick(trial, 0, tensor_count(&x) - 1)] = !usual;
    return x;
  }
  if (!is_inexact(dtype)) return noise_tensor(trial, dtype, dims);
  bool is_extreme = !strcmp(combiner, "min") || !strcmp(combiner, "max");
  double middle = is_extreme ? (double)pick(trial, -2, 2) : 0;
  Tensor x = uniform_tensor(trial, dtype, dims, middle - 1, middle + 1);
  return one_in(trial, 3) ? with_specials(trial, x) : x;
}

static void reduce_randomly(Trial *trial, int rank, int64_t most) {
  DType dtype = PICK_DTYPE(trial, NUMBER_DTYPES, DT_BOOL);
  const char *combiner = PICK_OF(trial, const char *, "add", "add", "mean", "mul", "min", "max");
  Ints dims = random_dims(trial, rank, most), axes = {0};
  double terms = 1;
  for (int axis = 0; axis < rank; axis++) {
    if (one_in(trial, 2)) continue;
    vec_push(trial->arena, &axes, axis);
    terms *= (double)dims.items[axis];
  }
  bool is_extreme = !strcmp(combiner, "min") || !strcmp(combiner, "max");
  if (is_extreme)
    trial->tolerance = 1e-300; // Either zero will do.
  else
    allow_error(trial, dtype, 8, !strcmp(combiner, "add") ? sqrt(terms) : 1 / sqrt(terms + 1));
  if (dtype_real_part(dtype) == DT_F64 && !is_extreme) trial->floor *= sqrt(terms); // In order.
  Param params =
      PARAMS({"combiner", .text = str(combiner)}, {"keep_dims", .integer = trial->seed % 2},
             {"restarts_after_nan", .integer = is_extreme && one_in(trial, 4)});
  run_op(trial, "exec.reduce", params,
         TENSORS(random_terms(trial, combiner, dtype, dims), list_tensor(axes)), 1);
}

static void short_reduction(Trial *trial) { reduce_randomly(trial, (int)pick(trial, 0, 6), 6000); }
static void long_reduction(Trial *trial) { reduce_randomly(trial, (int)pick(trial, 1, 4), 700000); }

// Each lane of a vector would overflow or vanish in f32.
static void extreme_product(Trial *trial) {
  Tensor x = blank_tensor(trial, DT_F32, INTS(2 * pick(trial, 8, 40)));
  for (int64_t i = 0; i < tensor_count(&x); i++) ((float *)x.data)[i] = i % 2 ? 0x1p20F : 0x1p-20F;
  run_op(trial, "exec.reduce", PARAMS({"combiner", .text = str("mul")}),
         TENSORS(x, list_tensor(INTS(0))), 1);
}

static void scan(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, NUMBER_DTYPES, DT_BOOL);
  const char *combiner = PICK_OF(trial, const char *, "add", "add", "mul", "min", "max");
  trial->tolerance = 1e-300; // The order is fixed, but either zero will do.
  if (dtype_is_float(dtype) && one_in(trial, 6))
    combiner = "log_add_exp", allow_error(trial, dtype, 64, 1);
  Ints dims = random_dims(trial, (int)pick(trial, 1, 4), one_in(trial, 10) ? 100000 : 5000);
  Tensor x = random_terms(trial, combiner, dtype, dims);
  Tensor axis = scalar_tensor(trial, DT_I32, (double)pick(trial, -dims.count, dims.count - 1));
  int64_t flags = pick(trial, 0, 3);
  run_op(trial, "exec.scan",
         PARAMS({"combiner", .text = str(combiner)}, {"exclusive", .integer = flags & 1},
                {"reverse", .integer = flags >> 1}),
         TENSORS(x, axis), 1);
}

static Ints row_dims(Trial *trial, int64_t rows, int64_t columns) {
  int64_t count = pick_size(trial, rows);
  return ints_copy(trial->arena,
                   INTS(count, pick_size(trial, one_in(trial, 10) ? 12 * columns : columns)));
}

static void softmax(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, FLOAT_DTYPES);
  double middle = is_half(dtype) ? 10 : 1000;
  Tensor x = uniform_tensor(trial, dtype, row_dims(trial, 50, 200), middle - 8, middle + 8);
  for (int64_t i = 0; i < tensor_count(&x); i++)
    if (one_in(trial, 50)) store_float(dtype, x.data, i, -1e9);
  bool logarithm = one_in(trial, 2);
  allow_error(trial, dtype, 32, logarithm ? 1 : dtype == DT_F16 ? 1e-4 : 1e-20);
  run_op(trial, "exec.softmax", PARAMS({"logarithm", .integer = logarithm}),
         TENSORS(one_in(trial, 4) ? with_specials(trial, x) : x), 1);
}

static void layer_norm(Trial *trial) {
  Tensor x = uniform_tensor(trial, DT_F32, row_dims(trial, 80, 300), -2, 4);
  Tensor scale = random_tensor(trial, INTS(one_in(trial, 2) ? x.shape.dims[1] : 0), 1);
  Tensor bias = random_tensor(trial, INTS(one_in(trial, 2) ? x.shape.dims[1] : 0), 1);
  if (one_in(trial, 4)) with_specials(trial, x);
  run_op(trial, "exec.layer_norm",
         PARAMS({"epsilon", .real = 1e-2}, {"rms", .integer = trial->seed % 2}),
         TENSORS(x, scale, bias), 1);
}

static void hadamard(Trial *trial) {
  int64_t size = INT64_C(1) << pick(trial, 0, 13);
  Tensor x = uniform_tensor(trial, DT_F32, INTS(pick(trial, 1, 7), size), -1, 1);
  allow_error(trial, DT_F32, 16, 1);
  run_op(trial, "exec.hadamard", PARAMS({"size", .integer = size}), TENSORS(x), 1);
}

// Around a mean that is sometimes large.
static void group_norm(Trial *trial) {
  int64_t images = pick(trial, 1, 4), pixels = pick_size(trial, one_in(trial, 6) ? 2500 : 60);
  int64_t groups = pick(trial, 1, 9), size = pick(trial, 1, one_in(trial, 2) ? 1 : 9);
  double middle = one_in(trial, 3) ? 100 : 1;
  Tensor x =
      uniform_tensor(trial, DT_F32, INTS(images, pixels, groups, size), middle - 3, middle + 3);
  Tensor scale = random_tensor(trial, INTS(one_in(trial, 2) ? groups * size : 0), 1);
  Tensor bias = random_tensor(trial, INTS(one_in(trial, 2) ? groups * size : 0), 1);
  if (tensor_count(&x) && one_in(trial, 4))
    ((float *)x.data)[pick(trial, 0, tensor_count(&x) - 1)] = one_in(trial, 2) ? NAN : INFINITY;
  trial->tolerance = 1e-5 + 1e-6 * middle;
  run_op(trial, "exec.layer_norm",
         PARAMS({"epsilon", .real = 1e-2}, {"ranks", .ints = INTS(1, 1, 1)}),
         TENSORS(x, scale, bias), 1);
}

static void summary(Trial *trial) {
  run_op(trial, "exec.summarize", NO_PARAMS,
         TENSORS(random_tensor(trial, row_dims(trial, 60, 100), 0.1)), 2);
}

static void rounding(Trial *trial) {
  Tensor x = random_tensor(trial, row_dims(trial, 20, 200), 4);
  if (tensor_count(&x) && one_in(trial, 3)) memset(x.data, 0, x.shape.dims[1] * sizeof(float));
  Param params = PARAMS({"row_rank", .integer = 1}, {"asymmetric", .integer = one_in(trial, 2)});
  run_op(trial, "exec.round_rows", params, TENSORS(x), 1);
}

TEST(short_reductions_agree) { compare_levels(2000, short_reduction); }
TEST(long_reductions_agree) { compare_levels(150, long_reduction); }
TEST(extreme_factors_cancel) { compare_levels(10, extreme_product); }
TEST(scans_agree) { compare_levels(600, scan); }
TEST(softmaxes_agree) { compare_levels(200, softmax); }
TEST(layer_norms_agree) { compare_levels(150, layer_norm); }
TEST(hadamard_transforms_agree) { compare_levels(50, hadamard); }
TEST(group_norms_agree) { compare_levels(200, group_norm); }
TEST(summaries_agree) { compare_levels(100, summary); }
TEST(roundings_agree) { compare_levels(100, rounding); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(short_reductions_agree), cmocka_unit_test(long_reductions_agree),
      cmocka_unit_test(extreme_factors_cancel), cmocka_unit_test(scans_agree),
      cmocka_unit_test(softmaxes_agree),        cmocka_unit_test(layer_norms_agree),
      cmocka_unit_test(group_norms_agree),      cmocka_unit_test(summaries_agree),
      cmocka_unit_test(roundings_agree),        cmocka_unit_test(hadamard_transforms_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
