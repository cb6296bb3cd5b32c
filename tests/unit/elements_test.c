// The tuned chains, pooling, normalisations and transposition.
#include <float.h>

#include "kernels.h"
#include "kernels/bytes.h"
#include "kernels/chain.h"
#include "kernels/permute.h"
#include "kernels/pooling.h"
#include "kernels/rounding.h"
#include "kernels/rows.h"

static Shape random_shape(Trial *trial) {
  Shape shape = {.rank = (int)pick(trial, 0, 5)};
  for (int64_t axis = 0, room = 20000; axis < shape.rank; axis++) {
    shape.dims[axis] = pick_size(trial, min_int(room, shape.rank > 2 ? 40 : 900));
    room = max_int(1, room / max_int(shape.dims[axis], 1));
  }
  return shape;
}

// Numbers of every size, and those that are not numbers.
static float *hard_floats(Trial *trial, int64_t count) {
  const float special[] = {0, -0.0F, 1, -1, 0.5F, 2.5F, NAN, INFINITY, -INFINITY, FLT_MAX, 1e-42F};
  float *values = random_floats(trial, count, 1);
  for (int64_t i = 0; i < count; i++) {
    values[i] =
        ldexpf(values[i], (int)(one_in(trial, 4) ? pick(trial, -130, 127) : pick(trial, -3, 7)));
    if (one_in(trial, 8)) values[i] = special[pick(trial, 0, COUNT_OF(special) - 1)];
  }
  return values;
}

static void function(Trial *trial) {
  ChainOp op = trial->random.state % CHAIN_OP_COUNT;
  ChainF32 chain = {{1, {5003}}, 3, 1, .steps = {{op, {0, 1, 2}, 7}}};
  for (int i = 0; i < 3; i++)
    chain.inputs[i] = chain_input(&chain.shape, &chain.shape, hard_floats(trial, 5003));
  trial->tolerance = 5 * FLT_EPSILON;
  trial->floor = 1e-31;
  if (op == CHAIN_SWISH || op == CHAIN_GELU || op == CHAIN_GELU_TANH) {
    trial->floor = 0.5;
    float *x = (float *)chain.inputs[0].data;
    for (int i = 0; i < 5003; i++)
      if (x[i] == -INFINITY) x[i] = -FLT_MAX; // There the limit and infinity times 0 are both fair.
  }
  chain.output.data = make_output(trial, 5003);
  chain_f32(&trial->cpu, &chain);
}

static ChainInput random_input(Trial *trial, const Shape *shape) {
  Shape own = *shape;
  for (int axis = 0; axis < own.rank; axis++)
    if (one_in(trial, 3)) own.dims[axis] = 1;
  int64_t spread = one_in(trial, 6) ? 2 : 1, count = shape_count(&own) * spread;
  ChainInput input = chain_input(shape, &own, random_floats(trial, count, 1));
  for (int axis = 0; axis < own.rank; axis++) input.strides[axis] *= spread;
  if (one_in(trial, 5)) {
    input.type = (ChainType)pick(trial, CHAIN_U8, CHAIN_I16);
    input.data = random_bytes(trial, input.type == CHAIN_I16 ? 2 * count : count);
  }
  return input;
}

static void chain(Trial *trial) {
  const ChainOp exact[] = {CHAIN_CONSTANT, CHAIN_ADD, CHAIN_MULTIPLY, CHAIN_LESS, CHAIN_SELECT};
  ChainF32 chain = {.shape = random_shape(trial)};
  chain.input_count = (int)pick(trial, 1, 4);
  chain.step_count = (int)pick(trial, 1, 6);
  for (int i = 0; i < chain.input_count; i++) chain.inputs[i] = random_input(trial, &chain.shape);
  for (int i = 0; i < chain.step_count; i++) {
    chain.steps[i] = (ChainStep){exact[pick(trial, 0, COUNT_OF(exact) - 1)], .constant = (float)i};
    for (int j = 0; j < 3; j++)
      chain.steps[i].operands[j] = (int)pick(trial, 0, chain.input_count + i - 1);
  }
  int64_t count = shape_count(&chain.shape);
  float *output = chain.output.data = make_output(trial, count);
  if (one_in(trial, 3)) {
    memcpy(output, random_floats(trial, count, 1), count * sizeof(float));
    chain.inputs[0] = chain_input(&chain.shape, &chain.shape, output);
  }
  trial->tolerance = 0;
  ChainType type = (ChainType)pick(trial, CHAIN_U8, CHAIN_I16);
  if (one_in(trial, 4))
    chain.output = (ChainOutput){guarded_bytes(trial, type == CHAIN_I16 ? 2 * count : count), type};
  chain_f32(&trial->cpu, &chain);
  for (int64_t i = 0; i < count && chain.output.type != CHAIN_F32; i++)
    output[i] = chain_element(&(ChainInput){.data = chain.output.data, type}, i);
}

static void permute(Trial *trial) {
  Shape shape = random_shape(trial);
  int64_t permutation[MAX_RANK] = {0}, count = shape_count(&shape);
  for (int i = 0; i < shape.rank; i++) {
    int64_t other = pick(trial, 0, i);
    permutation[i] = permutation[other], permutation[other] = i;
  }
  trial->tolerance = 0;
  permute_32(&trial->cpu, &shape, permutation, random_floats(trial, count, 1),
             make_output(trial, count));
}

static ImageShape random_image(Trial *trial, int64_t batch, int64_t channels) {
  int64_t height = pick(trial, 1, 14);
  return (ImageShape){batch, height, pick(trial, 1, one_in(trial, 20) ? 300 : 14), channels};
}

static void pooling(Trial *trial) {
  int64_t batch = pick(trial, 1, 2), channels = pick_size(trial, 40);
  PoolingF32 pooling = {.kind = one_in(trial, 2) ? POOLING_MAX : POOLING_AVERAGE,
                        .saturates = one_in(trial, 2)};
  pooling.input_shape = random_image(trial, batch, channels);
  pooling.output_shape = random_image(trial, batch, channels);
  pooling.skips_nan = one_in(trial, 2);
  pooling.window_height = pick(trial, 1, 4);
  pooling.window_width = pick(trial, 1, 4);
  for (int i = 0; i < 2; i++) {
    int64_t stride = pick(trial, 1, 3), dilation = pick(trial, 1, 2);
    *(i ? &pooling.x : &pooling.y) = (Sliding){stride, dilation, pick(trial, -1, 2)};
  }
  int64_t count = image_count(pooling.input_shape);
  pooling.input =
      pooling.kind == POOLING_MAX ? hard_floats(trial, count) : random_floats(trial, count, 1);
  pooling.output = make_output(trial, image_count(pooling.output_shape));
  pooling_f32(&trial->cpu, &pooling);
}

static void bilinear(Trial *trial) {
  int64_t batch = pick(trial, 1, 2), channels = pick_size(trial, 40), mode = pick(trial, 0, 2);
  BilinearF32 resize = {.align_corners = mode == 1, .half_pixel_centers = mode == 2};
  resize.input_shape = random_image(trial, batch, channels);
  resize.output_shape = random_image(trial, batch, channels);
  resize.input = random_floats(trial, image_count(resize.input_shape), 1);
  resize.output = make_output(trial, image_count(resize.output_shape));
  bilinear_f32(&trial->cpu, &resize);
}

static void reduce(Trial *trial) {
  ReduceF32 shape = {.kind = (ReduceKind)pick(trial, REDUCE_SUM, REDUCE_MIN)};
  shape.outer = pick(trial, 1, 4);
  shape.count = max_int(pick_size(trial, 1200), 1);
  shape.inner = one_in(trial, 3) ? 1 : max_int(pick_size(trial, 90), 1);
  int64_t size = shape.outer * shape.count * shape.inner;
  float *input = random_floats(trial, size, 1);
  if (one_in(trial, 3)) input[pick(trial, 0, size - 1)] = NAN;
  shape.input = input;
  shape.output = make_output(trial, shape.outer * shape.inner);
  if (shape.kind == REDUCE_SUM) trial->floor = sqrt((double)shape.count);
  reduce_f32(&trial->cpu, &shape);
}

static void softmax(Trial *trial) {
  int64_t rows = pick_size(trial, 50), columns = pick_size(trial, 200);
  float *input = random_floats(trial, rows * columns, 8);
  for (int64_t i = 0; i < rows * columns; i++) input[i] += one_in(trial, 50) ? -1e9F : 1000;
  SoftmaxF32 softmax = {rows, columns, .input = input};
  softmax.logarithm = one_in(trial, 2);
  softmax.output = make_output(trial, rows * columns);
  if (one_in(trial, 2)) trial->output = softmax.output = input;
  trial->floor = softmax.logarithm ? 1 : 1e-20;
  softmax_f32(&trial->cpu, &softmax);
}

static void layer_norm(Trial *trial) {
  int64_t rows = pick_size(trial, 80), columns = pick_size(trial, 300);
  float *input = random_floats(trial, rows * columns, 3);
  LayerNormF32 norm = {rows, columns, 1e-2F, .input = input};
  if (one_in(trial, 2)) norm.scale = random_floats(trial, columns, 1);
  if (one_in(trial, 2)) norm.offset = random_floats(trial, columns, 1);
  norm.output = make_output(trial, rows * columns);
  if (one_in(trial, 2)) trial->output = norm.output = input;
  layer_norm_f32(&trial->cpu, &norm);
}

static void summary(Trial *trial) {
  int64_t rows = pick_size(trial, 60), columns = pick_size(trial, 100);
  const float *input = random_floats(trial, rows * columns, 0.1);
  summary_f32(&trial->cpu, &(SummaryF32){rows, columns, input, make_output(trial, 3 * columns)});
}

static void rounding(Trial *trial) {
  RoundingF32 rounding = {pick_size(trial, 20), pick_size(trial, 200),
                          .is_asymmetric = one_in(trial, 2)};
  int64_t count = rounding.rows * rounding.columns;
  float *input = random_floats(trial, count, 4);
  if (count && one_in(trial, 3)) memset(input, 0, rounding.columns * sizeof *input);
  rounding.input = input, rounding.output = make_output(trial, count);
  rounding_f32(&trial->cpu, &rounding);
}

static void expect_bytes(Trial *trial, const uint8_t *bytes, int64_t count) {
  float *output = make_output(trial, count);
  for (int64_t i = 0; i < count; i++) output[i] = bytes[i];
  trial->tolerance = 0;
}

static void table(Trial *trial) {
  ByteMap map = {pick_size(trial, 3000), .table = random_bytes(trial, 256)};
  map.input = random_bytes(trial, map.count);
  map.output = one_in(trial, 2) ? (uint8_t *)map.input : guarded_bytes(trial, map.count);
  byte_map(&trial->cpu, &map);
  expect_bytes(trial, map.output, map.count);
}

static void pooling_of_bytes(Trial *trial) {
  ImageShape in = {pick(trial, 1, 2), .channels = pick_size(trial, 150)}, out = in;
  in.height = pick_size(trial, 12), in.width = pick_size(trial, 12);
  out.height = pick_size(trial, 9), out.width = pick_size(trial, 9);
  BytePooling pooling = {in, out, .is_unsigned = one_in(trial, 2)};
  pooling.window_height = pick(trial, 1, 4), pooling.window_width = pick(trial, 1, 4);
  for (Sliding *axis = &pooling.y; axis; axis = axis == &pooling.y ? &pooling.x : NULL)
    axis->stride = pick(trial, 1, 3), axis->dilation = pick(trial, 1, 2),
    axis->padding = pick(trial, 0, 2);
  pooling.input = random_bytes(trial, image_count(in));
  pooling.output = guarded_bytes(trial, image_count(out));
  byte_pooling(&trial->cpu, &pooling);
  expect_bytes(trial, pooling.output, image_count(out));
}

TEST(functions_are_within_a_few_units) { compare_levels(4 * CHAIN_OP_COUNT, function); }
TEST(chains_agree) { compare_levels(400, chain); }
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
      cmocka_unit_test(functions_are_within_a_few_units),
      cmocka_unit_test(chains_agree),
      cmocka_unit_test(transpositions_agree),
      cmocka_unit_test(poolings_agree),
      cmocka_unit_test(resizings_agree),
      cmocka_unit_test(reductions_agree),
      cmocka_unit_test(softmaxes_agree),
      cmocka_unit_test(layer_norms_agree),
      cmocka_unit_test(summaries_agree),
      cmocka_unit_test(roundings_agree),
      cmocka_unit_test(tables_agree),
      cmocka_unit_test(poolings_of_bytes_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
