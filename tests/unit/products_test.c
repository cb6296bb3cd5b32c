// The tuned convolutions and matrix products.
#include "kernels.h"
#include "kernels/conv.h"
#include "kernels/geometry.h"
#include "kernels/hybrid.h"
#include "kernels/matmul.h"
#include "kernels/quantized.h"
#include "kernels/stack.h"

static Sliding random_sliding(Trial *trial) {
  return (Sliding){one_in(trial, 2) ? 1 : pick(trial, 1, 3),
                   one_in(trial, 5) ? pick(trial, 2, 3) : 1, pick(trial, -1, 3)};
}

// The output's size is free, so windows may lie partly or wholly in the padding on any side.
static ConvF32 random_geometry(Trial *trial, FilterShape shape, int64_t size) {
  ConvF32 conv = {.filter.shape = shape};
  conv.y = random_sliding(trial);
  conv.x = random_sliding(trial);
  ImageShape in = {pick(trial, 1, 2), .channels = shape.inputs * shape.groups};
  in.height = pick_size(trial, size);
  in.width = pick_size(trial, size);
  ImageShape out = {in.batch, .channels = shape.outputs};
  out.height = in.height / conv.y.stride + pick(trial, 0, 2);
  out.width = in.width / conv.x.stride + pick(trial, 0, 2);
  conv.input_shape = in, conv.output_shape = out;
  return conv;
}

static void convolve_input(Trial *trial, ConvF32 *conv) {
  int64_t count = image_count(conv->output_shape);
  conv->filter = random_filter(trial, conv->filter.shape, conv->filter.form);
  if (!conv->transposed)
    conv->epilogue = random_epilogue(trial, conv->output_shape.channels, count);
  conv->output = make_output(trial, count);
  conv_f32(&trial->cpu, conv, guarded_bytes(trial, conv_f32_scratch(&trial->cpu, conv)));
}

static void convolve(Trial *trial, ConvF32 conv) {
  conv.input = random_floats(trial, image_count(conv.input_shape), 1);
  convolve_input(trial, &conv);
}

static FilterShape random_shape(Trial *trial, int64_t taps, int64_t channels) {
  FilterShape shape = {.groups = one_in(trial, 4) ? pick(trial, 2, 4) : 1};
  shape.height = pick(trial, 1, taps);
  shape.width = pick(trial, 1, taps);
  shape.inputs = pick_size(trial, channels / shape.groups);
  shape.outputs = pick_size(trial, 2 * channels / shape.groups) * shape.groups;
  return shape;
}

static FilterShape random_depthwise_shape(Trial *trial) {
  FilterShape shape = {.inputs = 1, .groups = pick(trial, 2, 50)};
  shape.height = pick(trial, 1, 5);
  shape.width = one_in(trial, 4) ? pick(trial, 1, 8) : 2 * pick(trial, 1, 3) + 1;
  shape.outputs = shape.groups * (one_in(trial, 8) ? 2 : 1);
  return shape;
}

static void general(Trial *trial) {
  convolve(trial, random_geometry(trial, random_shape(trial, 4, 40), 24));
}

static void pointwise(Trial *trial) {
  ConvF32 conv = random_geometry(trial, random_shape(trial, 1, 200), 16);
  conv.y = conv.x = (Sliding){1, 1, 0};
  conv.output_shape = conv.input_shape;
  conv.output_shape.channels = conv.filter.shape.outputs;
  convolve(trial, conv);
}

static void sliding(Trial *trial) {
  FilterShape shape = random_shape(trial, 5, 20);
  shape.groups = 1;
  ConvF32 conv = random_geometry(trial, shape, 20);
  conv.y.dilation = conv.x.dilation = 1;
  conv.output_shape.width += 24;
  conv.input_shape.width += 24 * conv.x.stride;
  convolve(trial, conv);
}

static void by_columns(Trial *trial) {
  FilterShape shape = random_shape(trial, 7, 20);
  shape.groups = 1, shape.outputs = pick(trial, 1, 4);
  ConvF32 conv = random_geometry(trial, shape, 30);
  conv.y.dilation = conv.x.dilation = conv.x.stride = 1;
  conv.filter.form = FILTER_BY_COLUMNS;
  convolve(trial, conv);
}

static void rounded(Trial *trial) {
  FilterShape shape = random_shape(trial, one_in(trial, 2) ? 1 : 3, 130);
  shape.groups = 1;
  ConvF32 conv = random_geometry(trial, shape, 16);
  if (isa_has_bf16(trial->cpu.isa)) conv.filter.form = FILTER_BF16;
  trial->tolerance = 3e-2;
  convolve(trial, conv);
}

static void depthwise(Trial *trial) {
  convolve(trial, random_geometry(trial, random_depthwise_shape(trial), 36));
}

static void depthwise_of_few_channels(Trial *trial) {
  FilterShape shape = random_depthwise_shape(trial);
  shape.outputs = shape.groups = pick(trial, 2, 8);
  convolve(trial, random_geometry(trial, shape, 80));
}

static void transposed(Trial *trial) {
  FilterShape shape = one_in(trial, 6) ? random_depthwise_shape(trial) : random_shape(trial, 4, 40);
  if (shape.inputs > 1) shape.groups = 1;
  // So many taps make it a product for each group.
  if (one_in(trial, 25)) shape = (FilterShape){2, 4100, 1, 3, 3};
  ConvF32 conv = random_geometry(trial, shape, 12);
  conv.transposed = true;
  conv.output_shape.height *= conv.y.stride * conv.y.stride;
  conv.output_shape.width *= conv.x.stride * conv.x.stride;
  convolve(trial, conv);
}

static ConvF32 random_winograd(Trial *trial) {
  FilterShape shape = {3, 3, pick(trial, 1, 40), .groups = 1};
  shape.outputs = pick(trial, 1, 110);
  ConvF32 conv = random_geometry(trial, shape, 30);
  conv.y.stride = conv.x.stride = conv.y.dilation = conv.x.dilation = 1;
  conv.filter.form = one_in(trial, 2) ? FILTER_WINOGRAD_2 : FILTER_WINOGRAD_4;
  trial->tolerance = 3e-5;
  return conv;
}

static void winograd(Trial *trial) { convolve(trial, random_winograd(trial)); }

// Of the outputs whose window holds the pixel, only whether they are finite is left to compare.
static void forget_windows_over(const ConvF32 *conv, int64_t image, int64_t y, int64_t x) {
  ImageShape out = conv->output_shape;
  for (int tap = 0; tap < 9; tap++) {
    int64_t row = y + conv->y.padding - tap / 3, column = x + conv->x.padding - tap % 3;
    if (row < 0 || row >= out.height || column < 0 || column >= out.width) continue;
    float *outputs = conv->output + pixel_offset(out, image, row, column);
    for (int64_t i = 0; i < out.channels; i++) outputs[i] *= 0;
  }
}

// A rectangle of pixels holds a marker for missing data, in one channel or in all.
static void winograd_with_fill_values(Trial *trial) {
  static const float markers[] = {NAN, INFINITY, -9999, -32768, 1e20F, 9.97e36F, -1e37F};
  ConvF32 conv = random_winograd(trial);
  ImageShape in = conv.input_shape;
  if (!image_count(in)) return;
  float *input = random_floats(trial, image_count(in), 1);
  float marker = markers[pick(trial, 0, COUNT_OF(markers) - 1)];
  int64_t top = pick(trial, 0, in.height - 1), left = pick(trial, 0, in.width - 1);
  int64_t bottom = min_int(top + pick(trial, 1, 7), in.height);
  int64_t right = min_int(left + pick(trial, 1, 7), in.width);
  int64_t channels = one_in(trial, 2) ? 1 : in.channels;
  for (int64_t y = top; y < bottom; y++)
    for (int64_t x = left; x < right; x++)
      for (int64_t i = 0; i < channels; i++) input[pixel_offset(in, 0, y, x) + i] = marker;
  conv.input = input;
  convolve_input(trial, &conv);
  for (int64_t y = top; y < bottom; y++)
    for (int64_t x = left; x < right; x++) forget_windows_over(&conv, 0, y, x);
}

// The reference level runs the convolutions one by one, on whole images.
static void stack(Trial *trial) {
  StackF32 stack = {.count = (int)pick(trial, 2, 4)};
  ImageShape image = {pick(trial, 1, 2), .channels = 2};
  image.height = pick(trial, 1, 40);
  image.width = one_in(trial, 4) ? 3 : 700; // Rows so long that a band has few.
  const float *input = random_floats(trial, image_count(image), 1);
  for (ConvF32 *conv = stack.convs; conv < stack.convs + stack.count; conv++) {
    FilterShape shape = {pick(trial, 1, 3), 1, image.channels, image.channels > 2 ? 2 : 33, 1};
    if (one_in(trial, 3)) shape = (FilterShape){3, 3, 1, image.channels, image.channels};
    *conv = (ConvF32){image, .y = random_sliding(trial), .x = {1, 1, 0}, .input = input};
    if (shape.groups == 1 && one_in(trial, 4)) {
      shape.height = shape.width = 3;
      conv->y.stride = conv->y.dilation = 1;
      conv->filter.form = FILTER_WINOGRAD_4;
    }
    image.height = image.height / conv->y.stride + pick(trial, 0, 1);
    image.channels = shape.outputs;
    conv->output_shape = image;
    conv->filter = random_filter(trial, shape, conv->filter.form);
    conv->epilogue = random_epilogue(trial, image.channels, image_count(image));
    if (conv < stack.convs + stack.count - 1) conv->epilogue.residual = NULL;
    input = conv->output = make_output(trial, image_count(image));
    if (trial->cpu.isa == ISA_REFERENCE) conv_f32(&trial->cpu, conv, NULL);
  }
  trial->tolerance = 1e-4;
  if (trial->cpu.isa != ISA_REFERENCE)
    stack_f32(&trial->cpu, &stack, guarded_bytes(trial, stack_f32_scratch(&trial->cpu, &stack)));
}

static QuantizedLayer random_quantized_layer(Trial *trial) {
  QuantizedLayer layer = {.is_unsigned = one_in(trial, 4), .outputs_last = one_in(trial, 3)};
  FilterShape shape = layer.shape = layer.outputs_last
                                        ? random_depthwise_shape(trial)
                                        : random_shape(trial, one_in(trial, 2) ? 1 : 3, 150);
  int64_t depth = shape.height * shape.width * shape.inputs;
  int least = layer.is_unsigned ? 0 : INT8_MIN;
  layer.weights = random_bytes(trial, depth * shape.outputs);
  layer.input_zero = least + (int)pick(trial, 0, 255);
  layer.weight_zero = least + (layer.is_unsigned ? (int)pick(trial, 100, 150) : 128);
  layer.output_zero = least + (int)pick(trial, 64, 192);
  layer.low = least + (int)pick(trial, 0, 30);
  layer.high = least + (int)pick(trial, 225, 255);
  int32_t *bias = NEW_ARRAY(trial->arena, int32_t, shape.outputs);
  double *multipliers = NEW_ARRAY(trial->arena, double, shape.outputs);
  for (int64_t i = 0; i < shape.outputs; i++) {
    bias[i] = (int32_t)pick(trial, -9000, 9000);
    multipliers[i] = random_float(&trial->random, 0, 0.02) / sqrt((double)depth + 1);
  }
  layer.bias = one_in(trial, 4) ? NULL : bias;
  layer.multipliers = multipliers;
  return layer;
}

static void quantized(Trial *trial) {
  QuantizedLayer layer = random_quantized_layer(trial);
  ConvF32 geometry = random_geometry(trial, layer.shape, layer.outputs_last ? 30 : 12);
  layer.is_dilated = geometry.x.dilation > 1;
  QuantizedConv conv = {geometry.input_shape, geometry.output_shape, geometry.y, geometry.x,
                        .layer = layer};
  if (layer.shape.height * layer.shape.width == 1 && one_in(trial, 2)) {
    conv.y = conv.x = (Sliding){1, 1, 0};
    conv.output_shape = conv.input_shape;
    conv.output_shape.channels = layer.shape.outputs;
  }
  int64_t count = image_count(conv.output_shape);
  if (one_in(trial, 3))
    conv.sum =
        (QuantizedSum){random_bytes(trial, count), 0.7F,          0.4F,      layer.input_zero,
                       layer.output_zero,          layer.low + 1, layer.high};
  void *packed = guarded_bytes(trial, quantized_packed_size(&trial->cpu, &layer));
  quantized_pack(&trial->cpu, &layer, packed);
  conv.packed = packed;
  conv.input = random_bytes(trial, image_count(conv.input_shape));
  conv.output = guarded_bytes(trial, count);
  quantized_conv(&trial->cpu, &conv,
                 guarded_bytes(trial, quantized_conv_scratch(&trial->cpu, &conv)));
  float *output = make_output(trial, count);
  for (int64_t i = 0; i < count; i++) output[i] = (float)byte_at(conv.output, i, layer.is_unsigned);
  trial->floor = 1e6, trial->tolerance = 1e-6; // One step.
}

static HybridLayer random_hybrid_layer(Trial *trial, bool is_dense) {
  HybridLayer layer = {{1, 1, .outputs = pick_size(trial, 200) + 1, 1},
                       pick(trial, is_dense ? INPUT_FLOAT : INPUT_SYMMETRIC, INPUT_ASYMMETRIC),
                       .bits = PICK_OF(trial, int, 2, 4, 8)};
  int64_t outputs = layer.shape.outputs, unit = 8 / layer.bits;
  if (layer.bits < 8 && one_in(trial, 2))
    unit = layer.block_size = HYBRID_BLOCK_UNIT * pick(trial, 1, 4);
  layer.shape.inputs = unit * (pick_size(trial, (is_dense ? 1300 : 70) / unit) + 1);
  if (!is_dense) layer.shape.height = pick(trial, 1, 3), layer.shape.width = pick(trial, 1, 4);
  int64_t depth = hybrid_depth(&layer), count = layer.block_size ? outputs * depth / unit : outputs;
  layer.weights = random_bytes(trial, outputs * depth * layer.bits / 8);
  DType dtype = layer.block_size ? DT_F16 : DT_F32;
  void *scales = guarded_bytes(trial, count * dtype_size(dtype));
  for (int64_t i = 0; i < count; i++)
    store_float(dtype, scales, i,
                ldexp(random_float(&trial->random, -4, 4), -layer.bits) / sqrt((double)depth));
  layer.scales = layer.block_size ? NULL : scales;
  layer.block_scales = layer.block_size ? scales : NULL;
  if (layer.rounding == INPUT_FLOAT && !layer.block_size && one_in(trial, 2)) {
    int64_t *zero_points = NEW_ARRAY(trial->arena, int64_t, outputs);
    for (int64_t i = 0; i < outputs; i++) zero_points[i] = pick(trial, -2, 1);
    layer.zero_points = zero_points;
  }
  return layer;
}

static void hybrid(Trial *trial) {
  bool is_dense = !one_in(trial, 3);
  HybridLayer layer = random_hybrid_layer(trial, is_dense);
  ConvF32 geometry = random_geometry(trial, layer.shape, 7);
  HybridConv conv = {geometry.input_shape, geometry.output_shape, geometry.y, geometry.x,
                     .layer = layer};
  if (is_dense) {
    int64_t most = layer.shape.outputs * layer.shape.inputs < 4000 ? 600 : 20;
    conv.input_shape = conv.output_shape =
        (ImageShape){pick_size(trial, most), 1, 1, layer.shape.inputs};
    conv.output_shape.channels = layer.shape.outputs;
    conv.y = conv.x = (Sliding){1, 1, 0};
  }
  int64_t inputs = image_count(conv.input_shape), count = image_count(conv.output_shape);
  float *input = random_floats(trial, inputs, 1);
  if (inputs && is_dense && layer.rounding != INPUT_FLOAT && one_in(trial, 6))
    input[pick(trial, 0, inputs - 1)] = PICK_OF(trial, float, NAN, INFINITY);
  if (inputs && one_in(trial, 6)) memset(input, 0, layer.shape.inputs * sizeof(float));
  conv.input = input;
  conv.epilogue = random_epilogue(trial, layer.shape.outputs, count);
  conv.is_gated = layer.rounding != INPUT_FLOAT && one_in(trial, 2);
  void *packed = guarded_bytes(trial, hybrid_packed_size(&trial->cpu, &layer));
  hybrid_pack(&trial->cpu, &layer, packed);
  conv.packed = packed;
  conv.output = make_output(trial, count);
  hybrid_conv(&trial->cpu, &conv, guarded_bytes(trial, hybrid_conv_scratch(&trial->cpu, &conv)));
  trial->tolerance = 2e-5;
}

static void dense(Trial *trial) {
  DenseF32 dense = {.rows = one_in(trial, 4) ? 1 : pick_size(trial, 130)};
  FilterShape shape = random_shape(trial, 1, 260);
  shape.groups = 1;
  dense.filter = random_filter(trial, shape, FILTER_DIRECT);
  dense.backwards = one_in(trial, 2);
  dense.epilogue = random_epilogue(trial, shape.outputs, dense.rows * shape.outputs);
  dense.input = random_floats(trial, dense.rows * shape.inputs, 1);
  dense.output = make_output(trial, dense.rows * shape.outputs);
  dense_f32(&trial->cpu, &dense);
}

// An operand of einsum with those labels, of the sizes that `sizes` has for "bikj".
static Tensor labelled_tensor(Trial *trial, Str labels, const int64_t *sizes, double size) {
  Ints dims = {0};
  for (size_t i = 0; i < labels.size; i++)
    vec_push(trial->arena, &dims, sizes[strcspn("bikj", (char[]){labels.data[i], 0})]);
  return random_tensor(trial, dims, size);
}

// The matrices are dense, transposed or spread out, and now and then the same for the whole batch.
static void matmul(Trial *trial) {
  static const char *const lefts[] = {"bik", "bki", "ik", "ikb", "kib"}, *const rights[] = {
                                                                             "bkj", "bjk", "kj",
                                                                             "kjb", "jkb"};
  int64_t sizes[] = {pick(trial, 1, 7), pick_size(trial, 60), pick_size(trial, 500),
                     one_in(trial, 4) ? 16 * pick(trial, 1, 9) : pick_size(trial, 200)};
  const char *left = lefts[pick(trial, 0, 4)], *right = rights[pick(trial, 0, 4)];
  const char *output = !strchr(left, 'b') && !strchr(right, 'b') ? "ij"
                       : one_in(trial, 2)                        ? "bij"
                                                                 : "ibj";
  Tensor a = labelled_tensor(trial, str(left), sizes, 1);
  Tensor b = labelled_tensor(trial, str(right), sizes, 2 / sqrt((double)sizes[2]));
  Str equation = str(format(trial->arena, "%s,%s->%s", left, right, output));
  run_op(trial, "exec.einsum", PARAMS({"equation", .text = equation}), TENSORS(a, b), 1);
}

TEST(general_convolutions_agree) { compare_levels(300, general); }
TEST(pointwise_convolutions_agree) { compare_levels(100, pointwise); }
TEST(sliding_convolutions_agree) { compare_levels(100, sliding); }
TEST(convolutions_by_columns_agree) { compare_levels(150, by_columns); }
TEST(bf16_convolutions_are_close) { compare_levels(100, rounded); }
TEST(depthwise_convolutions_agree) { compare_levels(300, depthwise); }
TEST(depthwise_convolutions_of_few_channels_agree) {
  compare_levels(100, depthwise_of_few_channels);
}
TEST(transposed_convolutions_agree) { compare_levels(150, transposed); }
TEST(winograd_convolutions_agree) { compare_levels(100, winograd); }
TEST(a_fill_value_spoils_only_its_own_windows) { compare_levels(120, winograd_with_fill_values); }
TEST(stacks_agree) { compare_levels(60, stack); }
TEST(hybrid_layers_agree) { compare_levels(400, hybrid); }
TEST(quantized_convolutions_agree) { compare_levels(300, quantized); }
TEST(dense_products_agree) { compare_levels(200, dense); }
TEST(batched_products_agree) { compare_levels(150, matmul); }

TEST(winograd_is_chosen_only_where_it_applies_and_pays) {
  Cpu cpu = {0};
  assert_true(cpu_choose_level(&cpu, &(Error){0}));
  if (cpu.isa == ISA_REFERENCE) skip();
  ConvF32 conv = {
      {1, 40, 40, 64}, {1, 40, 40, 64}, {1, 1, 1}, {1, 1, 1}, .filter.shape = {3, 3, 64, 64, 1}};
  assert_int_equal(conv_f32_best_form(&cpu, &conv), FILTER_WINOGRAD_4);
  conv.x.dilation = 2;
  assert_int_equal(conv_f32_best_form(&cpu, &conv), FILTER_DIRECT);
  conv.x.dilation = conv.output_shape.height = conv.output_shape.width = 1;
  assert_int_equal(conv_f32_best_form(&cpu, &conv), FILTER_DIRECT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(general_convolutions_agree),
      cmocka_unit_test(pointwise_convolutions_agree),
      cmocka_unit_test(sliding_convolutions_agree),
      cmocka_unit_test(convolutions_by_columns_agree),
      cmocka_unit_test(bf16_convolutions_are_close),
      cmocka_unit_test(depthwise_convolutions_agree),
      cmocka_unit_test(depthwise_convolutions_of_few_channels_agree),
      cmocka_unit_test(transposed_convolutions_agree),
      cmocka_unit_test(winograd_convolutions_agree),
      cmocka_unit_test(a_fill_value_spoils_only_its_own_windows),
      cmocka_unit_test(stacks_agree),
      cmocka_unit_test(hybrid_layers_agree),
      cmocka_unit_test(quantized_convolutions_agree),
      cmocka_unit_test(dense_products_agree),
      cmocka_unit_test(batched_products_agree),
      cmocka_unit_test(winograd_is_chosen_only_where_it_applies_and_pays),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
