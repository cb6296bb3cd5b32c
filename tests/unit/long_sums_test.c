// Long sums of one sign, which lose a thousandth of their value if they are added up in order.
#include "kernels.h"
#include "kernels/conv.h"
#include "kernels/matmul.h"

static int64_t pick_length(Trial *trial, int64_t least) {
  trial->tolerance = 5e-5;
  trial->floor = 0;
  return pick(trial, least, 2 * least);
}

// Nearly all are equal, so that their rounding errors add up.
static float *even_floats(Trial *trial, int64_t count) {
  float *values = guarded_bytes(trial, count * sizeof(float));
  for (int64_t i = 0; i < count; i++) values[i] = i % 101 ? 0.7F : (float)pick(trial, 1, 3);
  return values;
}

static Filter even_filter(Trial *trial, FilterShape shape) {
  int64_t count = shape.height * shape.width * shape.inputs * shape.outputs;
  FilterSource source = filter_hwio(shape, even_floats(trial, count));
  return filter_pack(&trial->cpu, &source,
                     guarded_bytes(trial, filter_packed_size(&trial->cpu, shape, FILTER_DIRECT)));
}

// Either long and thin, or just long enough with many blocks of rows or of columns.
static void pick_product(Trial *trial, int64_t *rows, int64_t *depth, int64_t *columns) {
  int64_t kind = pick(trial, 0, 2);
  *depth = pick_length(trial, kind ? 8200 : 60000);
  *rows = pick(trial, 1, kind == 1 ? 70 : 2);
  *columns = pick(trial, 1, kind == 2 ? 300 : 17);
}

static void dense(Trial *trial) {
  DenseF32 dense = {0};
  FilterShape shape = {1, 1, .groups = 1};
  pick_product(trial, &dense.rows, &shape.inputs, &shape.outputs);
  dense.filter = even_filter(trial, shape);
  dense.epilogue.bias = random_floats(trial, shape.outputs, 1000);
  dense.epilogue.residual = random_floats(trial, dense.rows * shape.outputs, 1000);
  dense.input = even_floats(trial, dense.rows * shape.inputs);
  dense.output = make_output(trial, dense.rows * shape.outputs);
  dense_f32(&trial->cpu, &dense);
}

static Tensor even_tensor(Trial *trial, Ints dims) {
  return tensor_of(DT_F32, dims, even_floats(trial, dims_product(dims)));
}

static void matmul(Trial *trial) {
  int64_t rows, depth, columns;
  pick_product(trial, &rows, &depth, &columns);
  bool flips_a = one_in(trial, 2), flips_b = one_in(trial, 2);
  Tensor a = even_tensor(trial, flips_a ? INTS(depth, rows) : INTS(rows, depth));
  Tensor b = even_tensor(trial, flips_b ? INTS(columns, depth) : INTS(depth, columns));
  Param params = PARAMS({"transpose_a", .integer = flips_a}, {"transpose_b", .integer = flips_b});
  run_op(trial, "exec.matmul", params, TENSORS(a, b), 1);
}

// A filter along a signal, which may be depthwise.
static void conv(Trial *trial) {
  int64_t taps = pick_length(trial, 20000), channels = pick(trial, 1, 2),
          width = pick(trial, 1, 40);
  ConvF32 conv = {{1, 1, taps + width - 1, channels},
                  {1, 1, width, channels},
                  {1, 1, 0},
                  {1, 1, 0},
                  .filter = even_filter(trial, (FilterShape){1, taps, 1, channels, channels})};
  conv.input = even_floats(trial, image_count(conv.input_shape));
  conv.output = make_output(trial, width * channels);
  conv_f32(&trial->cpu, &conv, guarded_bytes(trial, conv_f32_scratch(&trial->cpu, &conv)));
}

static void pooling(Trial *trial) {
  int64_t height = one_in(trial, 2) ? 1 : 300, width = pick_length(trial, 60000) / height;
  Tensor x = even_tensor(trial, INTS(1, height, width, pick(trial, 1, 18)));
  Param params =
      PARAMS({"combiner", .text = str("mean")}, {"window", .ints = INTS(1, height, width, 1)},
             {"padding", .text = str("VALID")});
  run_op(trial, "exec.pool", params, TENSORS(x), 1);
}

static void reduce(Trial *trial) {
  Param params = PARAMS({"combiner", .text = str(one_in(trial, 2) ? "add" : "mean")});
  int64_t inner = one_in(trial, 3) ? pick(trial, 17, 50) : pick(trial, 1, 2);
  int64_t count = pick_length(trial, inner > 2 ? 17000 : 1000000);
  Tensor x = even_tensor(trial, INTS(pick(trial, 1, 2), count, inner));
  run_op(trial, "exec.reduce", params, TENSORS(x, list_tensor(INTS(1))), 1);
}

static void softmax(Trial *trial) {
  Tensor x = even_tensor(trial, INTS(pick_length(trial, 500000)));
  run_op(trial, "exec.softmax", NO_PARAMS, TENSORS(x), 1);
}

static void layer_norm(Trial *trial) {
  Tensor x = even_tensor(trial, INTS(pick_length(trial, 500000))),
         absent = even_tensor(trial, INTS(0));
  trial->floor = 1;
  run_op(trial, "exec.layer_norm", NO_PARAMS, TENSORS(x, absent, absent), 1);
}

TEST(dense_products_keep_their_digits) { compare_levels(8, dense); }
TEST(matrix_products_keep_their_digits) { compare_levels(12, matmul); }
TEST(convolutions_keep_their_digits) { compare_levels(6, conv); }
TEST(poolings_keep_their_digits) { compare_levels(4, pooling); }
TEST(reductions_keep_their_digits) { compare_levels(8, reduce); }
TEST(softmaxes_keep_their_digits) { compare_levels(2, softmax); }
TEST(layer_norms_keep_their_digits) { compare_levels(2, layer_norm); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(dense_products_keep_their_digits),
      cmocka_unit_test(matrix_products_keep_their_digits),
      cmocka_unit_test(convolutions_keep_their_digits),
      cmocka_unit_test(poolings_keep_their_digits),
      cmocka_unit_test(reductions_keep_their_digits),
      cmocka_unit_test(softmaxes_keep_their_digits),
      cmocka_unit_test(layer_norms_keep_their_digits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
