// The tuned sorts, selections and searches, `where` and `unique`.
#include "kernels.h"

static void sort_rows(Tensor *x, bool is_descending);

// With few distinct values or many, and perhaps in order already.
static Tensor random_keys(Trial *trial, DType dtype, Ints dims) {
  Tensor x;
  switch (dtype == DT_BOOL ? 0 : pick(trial, 0, 3)) {
  case 0: x = hard_tensor(trial, dtype, dims); break;
  case 1: x = with_specials(trial, whole_tensor(trial, dtype, dims, -3, 3)); break;
  default: x = uniform_tensor(trial, dtype, dims, one_in(trial, 2) ? -120 : 100, 120);
  }
  if (dims.count && one_in(trial, 6)) sort_rows(&x, one_in(trial, 2));
  return x;
}

// NaN comes last.
static int compare_elements(const void *a, const void *b, void *context) {
  DType dtype = (DType)abs(*(const int *)context);
  Number x = load_number(&(Tensor){dtype, .data = (void *)a}, 0),
         y = load_number(&(Tensor){dtype, .data = (void *)b}, 0);
  Order order = compare_numbers(dtype, x, y);
  int sign = order == ORDER_NONE ? !!isnan(x.f) - !!isnan(y.f)
                                 : (order == ORDER_GREATER) - (order == ORDER_LESS);
  return *(const int *)context < 0 ? -sign : sign;
}

static void sort_rows(Tensor *x, bool is_descending) {
  int context = is_descending ? -(int)x->dtype : (int)x->dtype;
  for (int64_t start = 0, length = vec_last(dims_of(x)); start < tensor_count(x); start += length)
    qsort_r(element_at(x, start), length, dtype_size(x->dtype), compare_elements, &context);
}

static void arg_sort(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, REAL_DTYPES, DT_BOOL);
  int64_t length = pick_size(
      trial, PICK_OF(trial, int64_t, 20, 100, 100, 600, 600, 5000, trial->seed % 8 ? 2000 : 80000));
  int64_t rows = pick_size(trial, min_int(4000 / (length + 1) + 1, 70));
  int64_t kept = one_in(trial, 3)
                     ? length
                     : min_int(pick_size(trial, one_in(trial, 2) ? 40 : length + 1), length);
  Tensor x = random_keys(trial, dtype, INTS(rows, length));
  if (length % 2 == 0 && one_in(trial, 4)) // Two sorted runs in each row.
    sort_rows(&(Tensor){dtype, {2, {2 * rows, length / 2}}, x.data}, one_in(trial, 2));
  trial->must_be_tuned = true;
  run_op(trial, "exec.arg_sort", PARAMS({"descending", .integer = one_in(trial, 2)}),
         TENSORS(x, scalar_tensor(trial, DT_I32, (double)kept)), 1);
}

static void arg_max(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, REAL_DTYPES, DT_BOOL);
  Ints dims = nonempty_dims(trial, (int)pick(trial, 1, 4), one_in(trial, 20) ? 150000 : 5000);
  Tensor x = random_keys(trial, dtype, dims);
  if (dtype_is_float(dtype) && one_in(trial, 5)) // Whole lines have no finite number.
    for (int64_t i = 0, kind = pick(trial, 0, 2); i < tensor_count(&x); i++)
      store_float(dtype, x.data, i,
                  !kind || one_in(trial, 2) ? NAN
                  : kind == 1               ? -INFINITY
                                            : INFINITY);
  Tensor axis = scalar_tensor(trial, DT_I32, (double)pick(trial, -dims.count, dims.count - 1));
  trial->must_be_tuned = true;
  run_op(trial, "exec.arg_max", PARAMS({"smallest", .integer = one_in(trial, 2)}), TENSORS(x, axis),
         1);
}

static void search_sorted(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, REAL_DTYPES);
  int64_t rows = pick_size(trial, 5);
  Tensor sorted =
      random_keys(trial, dtype, INTS(rows, pick_size(trial, one_in(trial, 2) ? 20 : 700)));
  Tensor values =
      random_keys(trial, dtype, INTS(rows, pick_size(trial, one_in(trial, 20) ? 9000 : 200)));
  sort_rows(&sorted, false);
  run_op(trial, "exec.search_sorted", PARAMS({"right", .integer = one_in(trial, 2)}),
         TENSORS(sorted, values), 1);
}

static void where(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, DT_BOOL, NUMBER_DTYPES);
  Tensor x = hard_tensor(trial, dtype, random_dims(trial, (int)pick(trial, 0, 5), 4000));
  for (int64_t i = 0, rarity = PICK_OF(trial, int64_t, 1, 2, 200); i < tensor_count(&x); i++)
    if (!one_in(trial, rarity)) store_int(dtype, x.data, i, 0);
  trial->must_be_tuned = true;
  run_op(trial, "exec.where", NO_PARAMS, TENSORS(x), 1);
}

static Tensor random_words(Trial *trial, Ints dims) {
  Tensor x = blank_tensor(trial, DT_STRING, dims);
  for (int64_t i = 0, kinds = pick(trial, 1, 3000); i < tensor_count(&x); i++)
    ((Str *)x.data)[i] = str(format(trial->arena, "%.0d", (int)pick(trial, 0, kinds)));
  return x;
}

static void unique(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, DT_I64, REAL_DTYPES, DT_BOOL, DT_STRING);
  Ints dims = INTS(pick_size(trial, one_in(trial, 15) ? 40000 : 1500), 0, 0);
  dims.count = one_in(trial, 3) ? (int)pick(trial, 2, 3) : 1;
  for (int i = 1; i < dims.count; i++) dims.items[i] = pick(trial, 1, 3);
  Tensor x = dtype == DT_STRING ? random_words(trial, dims) : random_keys(trial, dtype, dims);
  Tensor axis = scalar_tensor(trial, DT_I32, one_in(trial, 5) ? -1 : 0);
  run_op(trial, "exec.unique", NO_PARAMS, TENSORS(x, axis), 2);
}

TEST(sorts_and_selections_agree) { compare_levels(700, arg_sort); }
TEST(positions_of_extremes_agree) { compare_levels(600, arg_max); }
TEST(searches_agree) { compare_levels(300, search_sorted); }
TEST(nonzero_positions_agree) { compare_levels(300, where); }
TEST(unique_values_agree) { compare_levels(300, unique); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sorts_and_selections_agree),
      cmocka_unit_test(positions_of_extremes_agree),
      cmocka_unit_test(searches_agree),
      cmocka_unit_test(nonzero_positions_agree),
      cmocka_unit_test(unique_values_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
