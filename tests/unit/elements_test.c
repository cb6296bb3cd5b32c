// The tuned pooling, normalisations and transposition.
#include "kernels.h"

static Shape random_shape(Trial *trial) {
  Shape shape = {.rank = (int)pick(trial, 0, 5)};
  for (int64_t axis = 0, room = 20000; axis < shape.rank; axis++) {
    shape.dims[axis] = pick_size(trial, min_int(room, shape.rank > 2 ? 40 : 900));
    room = max_int(1, room / max_int(shape.dims[axis], 1));
  }
  return shape;
}

static void permute(Trial *trial) {
  Shape shape = random_shape(trial);
  int64_t permutation[MAX_RANK] = {0}, count = shape_count(&shape);
  for (int i = 0; i < shape.rank; i++) {
    int64_t other = pick(trial, 0, i);
    permutation[i] = permutation[other], permutation[other] = i;
  }
  trial->tolerance = 0;
  Tensor x = {DT_F32, shape, random_floats(trial, count, 1)};
  run_op(trial, "exec.transpose", NO_PARAMS,
         TENSORS(x, list_tensor((Ints){permutation, shape.rank, 0})), 1);
}

// Its windows may lie partly or wholly in the padding.
static void pool_randomly(Trial *trial, DType dtype, bool is_max, int64_t channels) {
  Ints dims = INTS(pick(trial, 1, 2), 0, 0, channels), pads = ints_filled(trial->arena, 8, 0);
  Ints window = INTS(1, 0, 0, 1), strides = INTS(1, 0, 0, 1), dilations = INTS(1, 0, 0, 1);
  for (int i = 1; i <= 2; i++) {
    window.items[i] = pick(trial, 1, 4);
    strides.items[i] = pick(trial, 1, 3);
    dilations.items[i] = pick(trial, 1, 2);
    int64_t spare = (window.items[i] - 1) * dilations.items[i];
    for (int side = 0; side < 2; side++) spare -= pads.items[2 * i + side] = pick(trial, 0, 2);
    dims.items[i] = max_int(spare, 0) + pick(trial, 1, i == 2 && one_in(trial, 20) ? 300 : 12);
  }
  int64_t count = dims_product(dims);
  void *data = dtype != DT_F32 ? (void *)random_bytes(trial, count)
               : is_max        ? hard_tensor(trial, dtype, dims).data
                               : random_floats(trial, count, 1);
  bool saturates = one_in(trial, 2), skips_nan = one_in(trial, 2);
  Param params =
      PARAMS({"combiner", .text = str(is_max ? "max" : "mean")}, {"window", .ints = window},
             {"strides", .ints = strides}, {"dilations", .ints = dilations},
             {"padding", .text = str("EXPLICIT")}, {"pads", .ints = pads},
             {"saturate", .integer = saturates}, {"skips_nan", .integer = skips_nan});
  run_op(trial, "exec.pool", params, TENSORS(tensor_of(dtype, dims, data)), 1);
}

static void pooling(Trial *trial) {
  bool is_max = one_in(trial, 2);
  pool_randomly(trial, DT_F32, is_max, pick_size(trial, 40));
}

static void pooling_of_bytes(Trial *trial) {
  DType dtype = one_in(trial, 2) ? DT_U8 : DT_I8;
  pool_randomly(trial, dtype, true, pick_size(trial, 150));
}

static int64_t pick_width(Trial *trial) { return pick(trial, 1, one_in(trial, 20) ? 300 : 14); }

static void bilinear(Trial *trial) {
  int64_t mode = pick(trial, 0, 2);
  Ints dims = INTS(pick(trial, 1, 2), pick(trial, 1, 14), pick_width(trial), pick_size(trial, 40));
  Ints size = INTS(pick(trial, 1, 14), pick_width(trial));
  Param params =
      PARAMS({"method", .text = str("bilinear")}, {"align_corners", .integer = mode == 1},
             {"half_pixel_centers", .integer = mode == 2});
  run_op(trial, "exec.resize", params, TENSORS(random_tensor(trial, dims, 1), list_tensor(size)),
         1);
}

static void reduce(Trial *trial) {
  static const char *const combiners[] = {"add", "mean", "max", "min"};
  int64_t kind = pick(trial, 0, 3), count = max_int(pick_size(trial, 1200), 1);
  int64_t inner = one_in(trial, 3) ? 1 : max_int(pick_size(trial, 90), 1);
  Tensor x = random_tensor(trial, INTS(pick(trial, 1, 4), count, inner), 1);
  if (one_in(trial, 3)) ((float *)x.data)[pick(trial, 0, tensor_count(&x) - 1)] = NAN;
  if (!kind) trial->floor = sqrt((double)count);
  Param params = PARAMS({"combiner", .text = str(combiners[kind])},
                        {"restarts_after_nan", .integer = kind > 1 && one_in(trial, 2)});
  run_op(trial, "exec.reduce", params, TENSORS(x, list_tensor(INTS(1))), 1);
}

static Tensor random_rows(Trial *trial, int64_t rows, int64_t columns, double size) {
  return random_tensor(trial, INTS(pick_size(trial, rows), pick_size(trial, columns)), size);
}

static void softmax(Trial *trial) {
  Tensor x = random_rows(trial, 50, 200, 8);
  for (int64_t i = 0; i < tensor_count(&x); i++)
    ((float *)x.data)[i] += one_in(trial, 50) ? -1e9F : 1000;
  bool logarithm = one_in(trial, 2);
  trial->floor = logarithm ? 1 : 1e-20;
  run_op(trial, "exec.softmax", PARAMS({"logarithm", .integer = logarithm}), TENSORS(x), 1);
}

static void layer_norm(Trial *trial) {
  Tensor x = random_rows(trial, 80, 300, 3);
  Tensor scale = random_tensor(trial, INTS(one_in(trial, 2) ? x.shape.dims[1] : 0), 1);
  Tensor bias = random_tensor(trial, INTS(one_in(trial, 2) ? x.shape.dims[1] : 0), 1);
  run_op(trial, "exec.layer_norm", PARAMS({"epsilon", .real = 1e-2}), TENSORS(x, scale, bias), 1);
}

static void summary(Trial *trial) {
  run_op(trial, "exec.summarize", NO_PARAMS, TENSORS(random_rows(trial, 60, 100, 0.1)), 2);
}

static void rounding(Trial *trial) {
  Tensor x = random_rows(trial, 20, 200, 4);
  if (tensor_count(&x) && one_in(trial, 3)) memset(x.data, 0, x.shape.dims[1] * sizeof(float));
  Param params = PARAMS({"row_rank", .integer = 1}, {"asymmetric", .integer = one_in(trial, 2)});
  run_op(trial, "exec.round_rows", params, TENSORS(x), 1);
}

static void table(Trial *trial) {
  int64_t count = pick_size(trial, 3000);
  Tensor x = tensor_of(DT_I8, INTS(count), random_bytes(trial, count));
  run_op(trial, "exec.map_bytes", NO_PARAMS,
         TENSORS(x, tensor_of(DT_U8, INTS(256), random_bytes(trial, 256))), 1);
}

TEST(transpositions_agree) { compare_levels(300, permute); }
TEST(poolings_agree) { compare_levels(200, pooling); }
TEST(resizings_agree) { compare_levels(100, bilinear); }
TEST(reductions_agree) { compare_levels(200, reduce); }
TEST(softmaxes_agree) { compare_levels(100, softmax); }
TEST(layer_norms_agree) { compare_levels(100, layer_norm); }
TEST(summaries_agree) { compare_levels(100, summary); }
TEST(roundings_agree) { compare_levels(100, rounding); }
TEST(tables_agree) { compare_levels(100, table); }
TEST(poolings_of_bytes_agree) { compare_levels(100, pooling_of_bytes); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(transpositions_agree), cmocka_unit_test(poolings_agree),
      cmocka_unit_test(resizings_agree),      cmocka_unit_test(reductions_agree),
      cmocka_unit_test(softmaxes_agree),      cmocka_unit_test(layer_norms_agree),
      cmocka_unit_test(summaries_agree),      cmocka_unit_test(roundings_agree),
      cmocka_unit_test(tables_agree),         cmocka_unit_test(poolings_of_bytes_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
