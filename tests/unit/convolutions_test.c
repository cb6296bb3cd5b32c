// Convolution with weights that are not packed ahead, and its gradients, in any rank and type; and
// layers whose weights are of a half type.
#include "runtime/tuned/fused.h"
#include "windows.h"

typedef struct {
  RandomWindows windows;
  bool is_depthwise;
  int64_t groups;
  Ints input, filter, output;
} Convolution;

static void set_channels(Trial *trial, Convolution *conv, int64_t inputs, int64_t outputs) {
  Arena *arena = trial->arena;
  int64_t batch = pick(trial, 1, 2), groups = conv->groups;
  conv->input = dims_splice(arena, INTS(batch, groups * inputs), 1, 0, conv->windows.input);
  conv->output = dims_splice(arena, INTS(batch, groups * outputs), 1, 0, conv->windows.output);
  conv->filter =
      dims_concat(arena, conv->windows.window,
                  conv->is_depthwise ? INTS(groups, outputs) : INTS(inputs, groups * outputs));
}

// Groups that fill vectors exactly.
static Convolution in_small_groups(Trial *trial) {
  int64_t size = 1 << pick(trial, 1, 4);
  Convolution conv = {.groups = 16 * pick(trial, 1, 3) / size};
  for (int i = 0; i < 2; i++) add_random_axis(trial, &conv.windows, 4, 11);
  set_channels(trial, &conv, size, size);
  return conv;
}

// The last layer of a generator, backwards: few inputs, and windows that are multiples of the
// stride.
static Convolution with_even_phases(Trial *trial, int rank) {
  Convolution conv = {.windows.padding = "EXPLICIT", .groups = 1};
  for (int i = 0; i < rank; i++) {
    int64_t stride = pick(trial, 1, 3), size = stride * pick(trial, 1, 2);
    int64_t output = pick(trial, 1, 12 / rank), reach = (output - 1) * stride + size;
    int64_t before = pick(trial, 0, (reach - 1) / 2), after = pick(trial, 0, (reach - 1) / 2);
    add_window_axis(trial->arena, &conv.windows,
                    (int64_t[]){reach - before - after, size, stride, 1, before, after, output});
  }
  int64_t inputs = pick(trial, 1, 8);
  set_channels(trial, &conv, inputs, pick(trial, 1, 20));
  return conv;
}

static Convolution random_convolution(Trial *trial, int rank) {
  if (rank == 2 && one_in(trial, 4)) return in_small_groups(trial);
  if (rank && rank < 4 && one_in(trial, 6)) return with_even_phases(trial, rank);
  Convolution conv = {.is_depthwise = one_in(trial, 4)};
  bool is_wide = one_in(trial, 3); // It has many channels, or else many pixels.
  for (int i = 0; i < rank; i++)
    add_random_axis(trial, &conv.windows, rank > 2 ? 3 : 5,
                    (rank == 1   ? 200
                     : rank == 2 ? 30
                                 : 16 / (rank - 1)) /
                        (is_wide ? 3 : 1));
  conv.groups = conv.is_depthwise  ? pick(trial, 1, is_wide ? 40 : 5)
                : one_in(trial, 3) ? pick(trial, 2, 4)
                                   : 1;
  int64_t most = is_wide ? 40 / min_int(conv.groups, 2) : 4;
  int64_t inputs = conv.is_depthwise ? 1 : pick(trial, 1, most);
  int64_t outputs = conv.is_depthwise && one_in(trial, 2) ? 1 : pick(trial, 1, most);
  set_channels(trial, &conv, inputs, outputs);
  return conv;
}

// Small whole numbers make every sum exact.
static void convolve(Trial *trial, const char *name) {
  Convolution conv = random_convolution(trial, PICK_OF(trial, int, 0, 1, 1, 2, 2, 2, 2, 3, 3, 4));
  DType dtype = PICK_DTYPE(trial, NUMBER_DTYPES);
  bool is_forward = !strcmp(name, "exec.conv"), is_for_filter = strstr(name, "filter");
  Tensor a = whole_tensor(trial, dtype, is_forward ? conv.input : conv.output, -9, 9);
  Tensor b = whole_tensor(trial, dtype, is_for_filter ? conv.input : conv.filter, -9, 9);
  Tensors operands = TENSORS(a, b, list_tensor(is_for_filter ? conv.filter : conv.input));
  operands.count -= is_forward;
  allow_error(trial, dtype, 0, 0);
  if (arithmetic_dtype(dtype) == DT_F32)
    trial->floor = 3e-3 / trial->tolerance; // For Winograd's form.
  run_op(trial, name, WINDOW_PARAMS(conv.windows, {"depthwise", .integer = conv.is_depthwise}),
         operands, 1);
}

static void forward(Trial *trial) { convolve(trial, "exec.conv"); }
static void input_gradient(Trial *trial) { convolve(trial, "exec.conv_input_grad"); }
static void filter_gradient(Trial *trial) { convolve(trial, "exec.conv_filter_grad"); }

// The input is exact in bf16, which it may be rounded to.
static void run_layer(Trial *trial, const char *name, Param params, Ints input, Ints weights,
                      Ints output) {
  DType dtype = one_in(trial, 2) ? DT_F16 : DT_BF16;
  double size = 0.2 / sqrt((double)dims_product(weights) / (double)vec_last(output));
  Tensor operands[] = {whole_tensor(trial, DT_F32, input, -9, 9), {0}, {0}, {0}, {0}};
  operands[LAYER_WEIGHTS] = uniform_tensor(trial, dtype, weights, -size, size);
  operands[LAYER_SCALE] = random_tensor(trial, INTS(one_in(trial, 4) ? vec_last(output) : 0), 2);
  operands[LAYER_BIAS] = random_tensor(trial, INTS(one_in(trial, 2) ? vec_last(output) : 0), 1);
  operands[LAYER_RESIDUAL] = random_tensor(trial, output, 1);
  trial->tolerance = 3e-5;
  run_op(trial, name, params, (Tensors){operands, 4 + one_in(trial, 2), 0}, 1);
}

static void half_conv(Trial *trial) {
  Convolution conv = random_convolution(trial, 2);
  if (conv.is_depthwise) conv.filter.items[2] = 1, conv.filter.items[3] = vec_last(conv.output);
  run_layer(trial, "exec.fused_conv",
            WINDOW_PARAMS(conv.windows, {"groups", .integer = conv.groups}), conv.input,
            conv.filter, conv.output);
}

static void half_dense(Trial *trial) {
  int64_t rows = one_in(trial, 3) ? 1 : pick(trial, 1, 40),
          columns = pick(trial, 1, one_in(trial, 2) ? 20 : 200);
  int64_t depth = pick(trial, 1, one_in(trial, 12) ? 9000 / rows + 1100 : 150);
  bool is_transposed = one_in(trial, 2);
  run_layer(trial, "exec.fused_dense",
            PARAMS({"depth_rank", .integer = 1}, {"transposed", .integer = is_transposed}),
            INTS(rows, depth), is_transposed ? INTS(columns, depth) : INTS(depth, columns),
            INTS(rows, columns));
}

TEST(convolutions_agree) { compare_levels(800, forward); }
TEST(gradients_of_inputs_agree) { compare_levels(800, input_gradient); }
TEST(gradients_of_filters_agree) { compare_levels(500, filter_gradient); }
TEST(convolutions_by_halves_agree) { compare_levels(250, half_conv); }
TEST(dense_layers_of_halves_agree) { compare_levels(150, half_dense); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(convolutions_agree),
      cmocka_unit_test(gradients_of_inputs_agree),
      cmocka_unit_test(gradients_of_filters_agree),
      cmocka_unit_test(convolutions_by_halves_agree),
      cmocka_unit_test(dense_layers_of_halves_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
