// The tuned Fourier transforms: of any length, real or complex, either way, along several axes.
#include "kernels.h"

static void transform(Trial *trial, Ints batch, Ints lengths) {
  bool is_double = one_in(trial, 3), is_real = one_in(trial, 2), is_inverse = one_in(trial, 2);
  DType whole = is_double ? DT_C128 : DT_C64, part = dtype_real_part(whole);
  Ints own = ints_copy(trial->arena, lengths);
  if (is_real && is_inverse) vec_last(own) = vec_last(own) / 2 + 1;
  for (int i = 0; i < own.count; i++)
    if (one_in(trial, 6))
      own.items[i] = max_int(own.items[i] + pick(trial, -5, 5), 1); // Cut or padded.
  Tensor x = uniform_tensor(trial, is_real && !is_inverse ? part : whole,
                            dims_concat(trial->arena, batch, own), -1, 1);
  double points = (double)dims_product(lengths);
  allow_error(trial, whole, is_double ? 64 : 16, is_inverse ? 1 / sqrt(points) : sqrt(points));
  trial->result_dtype = is_real && is_inverse ? part : whole;
  trial->must_be_tuned = true;
  run_op(trial, "exec.fft", PARAMS({"inverse", .integer = is_inverse}),
         TENSORS(x, list_tensor(lengths)), 1);
}

static void short_lines(Trial *trial) {
  transform(trial, INTS(pick_size(trial, 40)), INTS(trial->seed / 4 + 1));
}

static void long_lines(Trial *trial) {
  int64_t length = 1;
  for (int64_t least = one_in(trial, 8) ? 9000 : 200; length < least;)
    length *= PICK_OF(trial, int64_t, 2, 2, 2, 2, 3, 5, trial->seed % 2 ? 7 : 2);
  if (one_in(trial, 4)) length += pick(trial, 1, 9); // It may have a large prime factor.
  transform(trial, INTS(one_in(trial, 2) ? 1 : pick(trial, 1, 20000 / length + 2)), INTS(length));
}

static void several_axes(Trial *trial) {
  Ints lengths = nonempty_dims(trial, (int)pick(trial, 2, 3), 5000);
  transform(trial, random_dims(trial, (int)pick(trial, 0, 2), 4), lengths);
}

// Lines may share a transform, but one that is not finite, or huge, must not spoil its neighbour.
static void spoilt_line(Trial *trial) {
  int64_t lines = pick(trial, 2, 40), length = pick(trial, 2, 70),
          spoilt = pick(trial, 0, lines - 1);
  Tensor x = random_tensor(trial, INTS(lines, length), 1);
  ((float *)x.data)[spoilt * length] = PICK_OF(trial, float, NAN, INFINITY, 1e20F);
  trial->result_dtype = DT_C64, trial->floor = 10;
  run_op(trial, "exec.fft", NO_PARAMS, TENSORS(x, list_tensor(INTS(length))), 1);
  Tensor *y = trial->outputs.items;
  memset(element_at(y, spoilt * y->shape.dims[1]), 0, tensor_size(y) / lines);
}

TEST(short_transforms_agree) { compare_levels(520, short_lines); }
TEST(long_transforms_agree) { compare_levels(100, long_lines); }
TEST(transforms_of_several_axes_agree) { compare_levels(200, several_axes); }
TEST(a_line_spoils_only_itself) { compare_levels(40, spoilt_line); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(short_transforms_agree),
      cmocka_unit_test(long_transforms_agree),
      cmocka_unit_test(transforms_of_several_axes_agree),
      cmocka_unit_test(a_line_spoils_only_itself),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
