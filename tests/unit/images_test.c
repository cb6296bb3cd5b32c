// The tuned pools, patches and resizes, and their gradients.
#include "windows.h"

// Those of an image, or along the rows of a matrix; or else any axis may slide.
static RandomWindows random_windows(Trial *trial, bool has_channels) {
  RandomWindows windows = {0};
  if (!has_channels && one_in(trial, 5)) {
    add_plain_axis(trial, &windows, pick(trial, 1, 30));
    add_random_axis(trial, &windows, 11, 70);
    return windows;
  }
  if (one_in(trial, 6)) { // A volume.
    add_plain_axis(trial, &windows, pick(trial, 1, 2));
    for (int i = 0; i < 3; i++) add_random_axis(trial, &windows, 3, 4);
    add_plain_axis(trial, &windows, pick(trial, 6, 20));
    return windows;
  }
  bool is_image = one_in(trial, 2);
  int rank = is_image ? 4 : (int)pick(trial, 1 + has_channels, 5);
  for (int i = 0; i < rank; i++)
    if (i == rank - 1 && (is_image || has_channels || one_in(trial, 2)))
      add_plain_axis(trial, &windows, pick_size(trial, rank > 4 ? 20 : 70));
    else if (is_image ? !i : one_in(trial, 4))
      add_plain_axis(trial, &windows, pick(trial, 1, 2));
    else
      add_random_axis(trial, &windows, rank > 4 ? 3 : 4,
                      rank < 3 || (is_image && i == 2 && one_in(trial, 20)) ? 200
                      : is_image                                            ? 12
                                                                            : 20 / rank);
  return windows;
}

static void pool_as(Trial *trial, RandomWindows windows, DType dtype, const char *combiner) {
  bool is_extreme = !strcmp(combiner, "min") || !strcmp(combiner, "max"),
       is_product = !strcmp(combiner, "mul");
  // Sums and products of these are exact.
  Tensor x =
      is_extreme || !is_inexact(dtype)
          ? hard_tensor(trial, dtype, windows.input)
          : whole_tensor(trial, dtype, windows.input, is_product ? -1 : -3, is_product ? 1 : 3);
  if (one_in(trial, 4)) with_specials(trial, x);
  trial->tolerance = 1e-300; // Either zero will do.
  if (!strcmp(combiner, "mean") || dtype_is_complex(dtype)) allow_error(trial, dtype, 2, 0);
  int64_t flags = pick(trial, 0, 3);
  run_op(trial, "exec.pool",
         WINDOW_PARAMS(windows, {"window", .ints = windows.window},
                       {"combiner", .text = str(combiner)}, {"saturate", .integer = flags & 1},
                       {"skips_nan", .integer = flags >> 1}),
         TENSORS(x), 1);
}

static void pool(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, REAL_DTYPES, DT_BOOL);
  if (one_in(trial, 15))
    pool_as(trial, random_windows(trial, false), PICK_OF(trial, DType, COMPLEX_DTYPES), "add");
  else
    pool_as(trial, random_windows(trial, false), dtype,
            PICK_OF(trial, const char *, "max", "max", "mean", "mean", "add", "min", "mul"));
}

// Large enough to be reduced axis by axis.
static void large_pool(Trial *trial) {
  RandomWindows windows = {0};
  int64_t rank = pick(trial, 1, 3);
  add_plain_axis(trial, &windows, pick(trial, 2, 8));
  for (int i = 0; i < rank; i++) add_random_axis(trial, &windows, 9 - 2 * rank, rank > 2 ? 6 : 30);
  add_plain_axis(trial, &windows, pick(trial, 1, one_in(trial, 2) ? 4 : 24));
  pool_as(trial, windows, DT_F32, PICK_OF(trial, const char *, "max", "mean", "add", "min"));
}

static void pool_of_bytes(Trial *trial) {
  pool_as(trial, random_windows(trial, false), one_in(trial, 2) ? DT_U8 : DT_I8, "max");
}

static void mean_pool_gradient(Trial *trial) {
  RandomWindows windows = random_windows(trial, false);
  DType dtype = PICK_DTYPE(trial, FLOAT_DTYPES);
  allow_error(trial, dtype, 16, is_half(dtype) ? 0.01 : 1);
  run_op(trial, "exec.mean_pool_grad", WINDOW_PARAMS(windows, {"window", .ints = windows.window}),
         TENSORS(uniform_tensor(trial, dtype, windows.output, -1, 1), list_tensor(windows.input)),
         1);
}

static void pool_arg_max(Trial *trial) {
  RandomWindows windows = random_windows(trial, false);
  DType dtype = PICK_DTYPE(trial, REAL_DTYPES);
  Tensor x = one_in(trial, 2) ? hard_tensor(trial, dtype, windows.input)
                              : whole_tensor(trial, dtype, windows.input, -2, 2);
  run_op(trial, "exec.pool_arg_max", WINDOW_PARAMS(windows, {"window", .ints = windows.window}),
         TENSORS(x), 1);
}

static void patches(Trial *trial) {
  RandomWindows windows = random_windows(trial, true);
  DType dtype = PICK_OF(trial, DType, DT_U32, DT_U8, DT_U16, DT_U64, DT_C128);
  Tensor x = noise_tensor(trial, dtype, windows.input), value = noise_tensor(trial, dtype, NO_INTS);
  trial->tolerance = 0;
  run_op(trial, "exec.patches", WINDOW_PARAMS(windows, {"window", .ints = windows.window}),
         TENSORS(x, value), 1);
}

static int64_t pick_width(Trial *trial) { return pick(trial, 1, one_in(trial, 20) ? 300 : 14); }

static Tensor random_image(Trial *trial, DType dtype) {
  Ints dims = INTS(pick(trial, 1, 2), 0, 0, 0);
  dims.items[1] = pick(trial, 1, 14), dims.items[2] = pick_width(trial),
  dims.items[3] = pick_size(trial, 40);
  allow_error(trial, dtype, 64, is_half(dtype) ? 0.1 : 2);
  return dtype_is_float(dtype) ? uniform_tensor(trial, dtype, dims, -1, 1)
                               : noise_tensor(trial, dtype, dims);
}

static Tensor random_size(Trial *trial) {
  int64_t height = pick(trial, 1, 14);
  return list_tensor(ints_copy(trial->arena, INTS(height, pick_width(trial))));
}

static void resize(Trial *trial) {
  const char *method =
      PICK_OF(trial, const char *, "nearest", "bilinear", "bilinear", "bicubic", "area");
  bool is_gradient = one_in(trial, 3);
  Tensor x = random_image(trial, *method == 'n' ? PICK_DTYPE(trial, REAL_DTYPES)
                                                : PICK_DTYPE(trial, FLOAT_DTYPES));
  int64_t mode = pick(trial, 0, 2);
  Param params = PARAMS({"method", .text = str(method)}, {"align_corners", .integer = mode == 1},
                        {"half_pixel_centers", .integer = mode == 2});
  run_op(trial, is_gradient ? "exec.resize_grad" : "exec.resize", params,
         TENSORS(x, random_size(trial)), 1);
}

static void resample(Trial *trial) {
  const char *sampler =
      PICK_OF(trial, const char *, "lanczos3", "gaussian", "box", "triangle", "keyscubic");
  Tensor x = random_image(trial, PICK_DTYPE(trial, FLOAT_DTYPES)), size = random_size(trial);
  Tensor scale = uniform_tensor(trial, DT_F32, INTS(2), 0.2, 3),
         shift = random_tensor(trial, INTS(2), 3);
  int64_t flags = pick(trial, 0, 3);
  Param params = PARAMS({"sampler", .text = str(sampler)}, {"antialias", .integer = flags & 1},
                        {"gradient", .integer = flags >> 1});
  run_op(trial, "exec.resample", params, TENSORS(x, size, scale, shift), 1);
}

TEST(pools_agree) { compare_levels(900, pool); }
TEST(large_pools_agree) { compare_levels(150, large_pool); }
TEST(pools_of_bytes_agree) { compare_levels(100, pool_of_bytes); }
TEST(gradients_of_mean_pools_agree) { compare_levels(300, mean_pool_gradient); }
TEST(positions_of_maxima_agree) { compare_levels(300, pool_arg_max); }
TEST(patches_agree) { compare_levels(200, patches); }
TEST(resizes_agree) { compare_levels(400, resize); }
TEST(resamplings_agree) { compare_levels(150, resample); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(pools_agree),
      cmocka_unit_test(large_pools_agree),
      cmocka_unit_test(pools_of_bytes_agree),
      cmocka_unit_test(gradients_of_mean_pools_agree),
      cmocka_unit_test(positions_of_maxima_agree),
      cmocka_unit_test(patches_agree),
      cmocka_unit_test(resizes_agree),
      cmocka_unit_test(resamplings_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
