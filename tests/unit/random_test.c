// The tuned random numbers are those of the reference, and so TensorFlow's.
#include "kernels.h"

static void draw(Trial *trial, const char *distribution, DType dtype) {
  Tensor key = noise_tensor(trial, DT_U64, INTS(1)), counter = noise_tensor(trial, DT_U64, INTS(2));
  uint64_t *low = counter.data;
  if (one_in(trial, 2))
    *low = (one_in(trial, 4) ? UINT64_MAX : *low | UINT32_MAX) - pick(trial, 0, 300); // It carries.
  trial->result_dtype = dtype;
  run_op(
      trial, "exec.random", PARAMS({"distribution", .text = str(distribution)}),
      TENSORS(list_tensor(INTS(pick_size(trial, one_in(trial, 10) ? 100000 : 2000))), key, counter),
      1);
}

static void uniform(Trial *trial) {
  trial->tolerance = 0;
  draw(trial, "uniform", PICK_DTYPE(trial, REAL_DTYPES));
}

static void normal(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, FLOAT_DTYPES);
  allow_error(trial, dtype, 8, is_half(dtype) ? 0.01 : 4);
  draw(trial, one_in(trial, 4) ? "truncated_normal" : "normal", dtype);
}

TEST(uniform_numbers_agree) { compare_levels(200, uniform); }
TEST(normal_numbers_agree) { compare_levels(100, normal); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(uniform_numbers_agree),
      cmocka_unit_test(normal_numbers_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
