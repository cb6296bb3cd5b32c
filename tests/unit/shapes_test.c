// Shape functions are sound: with less known of the operands, they still accept the op, and claim
// nothing of a result that is not so.
#include "kernels.h"

enum { DRAWS = 4000, LEAST_VALID = 5 };

typedef struct {
  const char *name;
  const char *operands; // 'f' for floats; integers of any shape 'i', a list 'l', and a scalar 's'.
  int result_count;
  Param params;
} Case;

static Tensor draw_operand(Trial *trial, char kind, int usual_rank) {
  int64_t rank = one_in(trial, 3) ? pick(trial, 0, 4) : usual_rank;
  Tensor tensor = {kind == 'f' ? DT_F32 : DT_I64, .shape.rank = kind == 'l'   ? 1
                                                                : kind == 's' ? 0
                                                                              : (int)rank};
  for (int i = 0; i < tensor.shape.rank; i++)
    tensor.shape.dims[i] = kind == 'l' ? rank : one_in(trial, 3) ? pick(trial, 0, 3) : 2;
  tensor.data = NEW_ARRAY(trial->arena, int64_t, tensor_count(&tensor) + 1);
  for (int64_t i = 0; i < tensor_count(&tensor); i++)
    store_int(tensor.dtype, tensor.data, i, one_in(trial, 8) ? -1 : pick(trial, 0, 2));
  return tensor;
}

static void forget_some(Trial *trial, Tensor *tensor) {
  if (one_in(trial, 2)) return;
  tensor->data = NULL;
  for (int i = 0; i < tensor->shape.rank; i++)
    if (one_in(trial, 3)) tensor->shape.dims[i] = DYNAMIC;
  if (one_in(trial, 6)) tensor->shape.rank = UNRANKED;
}

static void run_shape_function(void *call) { call_infer(call); }

static bool infer(Trial *trial, const Case *op, Tensor *tensors) {
  static const DType dtypes[MOST_PORTS] = {DT_F32, DT_F32, DT_F32};
  Tensor *ports[MOST_PORTS];
  for (int i = 0; i < MOST_PORTS; i++) ports[i] = &tensors[i];
  Instruction instruction = {op->name,
                             .kernel = find_kernel(op->name),
                             .params = op->params,
                             .operand_count = (int)strlen(op->operands),
                             .result_count = op->result_count,
                             .result_dtypes = dtypes};
  Failure failure;
  Call call = call_of(&instruction, ports, trial->arena, &failure);
  return catch_failure(&failure, run_shape_function, &call);
}

static bool may_be(const Tensor *claimed, const Tensor *real) {
  if (!is_ranked_tensor(claimed)) return true;
  bool fits = claimed->dtype == real->dtype && claimed->shape.rank == real->shape.rank;
  for (int i = 0; fits && i < real->shape.rank; i++)
    fits = claimed->shape.dims[i] == DYNAMIC || claimed->shape.dims[i] == real->shape.dims[i];
  return fits;
}

// Returns whether the draw was valid.
static bool check_draw(Trial *trial, const Case *op) {
  Tensor real[MOST_PORTS], open[MOST_PORTS];
  int count = (int)strlen(op->operands), rank = (int)pick(trial, 0, 4);
  for (int i = 0; i < count; i++) real[i] = draw_operand(trial, op->operands[i], rank);
  if (!infer(trial, op, real)) return false;
  for (int attempt = 0; attempt < 8; attempt++) {
    memcpy(open, real, sizeof real);
    for (int i = 0; i < count; i++) forget_some(trial, &open[i]);
    bool is_sound = infer(trial, op, open);
    for (int i = count; is_sound && i < count + op->result_count; i++)
      is_sound = may_be(&open[i], &real[i]);
    for (int i = 0; !is_sound && i < count + op->result_count; i++)
      print_error("%s: %s as %s\n", op->name, shape_text(&real[i].shape).text,
                  shape_text(&open[i].shape).text);
    assert_true(is_sound);
  }
  return true;
}

TEST(shape_functions_are_sound) {
  Param sum = PARAMS({"combiner", .text = str("add")});
  Param same = PARAMS({"padding", .text = str("SAME")}, {"window", .ints = INTS(2, 1)},
                      {"combiner", .text = str("max")});
  Param valid = PARAMS({"padding", .text = str("VALID")});
  const Case cases[] = {
      {"exec.add", "ff", 1, {0}},
      {"exec.equal", "ff", 1, PARAMS({"tolerant", .integer = 1})},
      {"exec.broadcast", "fl", 1, {0}},
      {"exec.broadcast_shapes", "ll", 1, {0}},
      {"exec.broadcast_axes", "ll", 1, {0}},
      {"exec.reshape", "fl", 1, {0}},
      {"exec.expand_dims", "fs", 1, {0}},
      {"exec.squeeze", "f", 1, {0}},
      {"exec.bitcast", "i", 1, {0}},
      {"exec.range", "sss", 1, {0}},
      {"exec.tile", "fl", 1, {0}},
      {"exec.transpose", "fl", 1, {0}},
      {"exec.reverse", "fl", 1, {0}},
      {"exec.slice", "fll", 1, {0}},
      {"exec.strided_slice", "flll", 1, PARAMS({"shrink_axis_mask", .integer = 2})},
      {"exec.strided_update", "flllf", 1, PARAMS({"end_mask", .integer = 1})},
      {"exec.pad", "iis", 1, PARAMS({"mode", .text = str("REFLECT")})},
      {"exec.concat", "sff", 1, {0}},
      {"exec.split", "fs", 2, {0}},
      {"exec.split", "fsl", 2, {0}},
      {"exec.space_to_batch", "fl", 1, {0}},
      {"exec.depth_to_space", "fl", 1, {0}},
      {"exec.gather", "fis", 1, PARAMS({"batch_dims", .integer = 1})},
      {"exec.gather_nd", "fi", 1, {0}},
      {"exec.scatter_nd", "fif", 1, {0}},
      {"exec.reduce", "fl", 1, sum},
      {"exec.scan", "fs", 1, sum},
      {"exec.arg_max", "fs", 1, {0}},
      {"exec.arg_sort", "fs", 1, {0}},
      {"exec.search_sorted", "ff", 1, {0}},
      {"exec.where", "f", 1, {0}},
      {"exec.matmul", "ff", 1, {0}},
      {"exec.einsum", "ff", 1, PARAMS({"equation", .text = str("...ij,...j->...i")})},
      {"exec.conv", "ff", 1, valid},
      {"exec.conv", "ff", 1, PARAMS({"padding", .text = str("SAME")}, {"depthwise", .integer = 1})},
      {"exec.conv_input_grad", "ffl", 1, same},
      {"exec.conv_filter_grad", "ffl", 1, same},
      {"exec.pool", "f", 1, same},
      {"exec.patches", "is", 1, same},
      {"exec.mean_pool_grad", "fl", 1, same},
      {"exec.fft", "fl", 1, {0}},
      {"exec.triangular_solve", "ff", 1, {0}},
      {"exec.lu", "f", 3, {0}},
      {"exec.qr", "f", 2, {0}},
      {"exec.householder_qr", "f", 2, {0}},
      {"exec.householder_product", "ff", 1, {0}},
      {"exec.svd", "f", 3, {0}},
      {"exec.banded_solve", "ffs", 1, {0}},
      {"exec.isotonic", "f", 2, {0}},
      {"exec.fingerprint", "f", 1, {0}},
      {"exec.edit_distance", "llll", 1, {0}},
      {"exec.cross", "lllll", 2, {0}},
      {"exec.ctc_beam_search", "fl", 2,
       PARAMS({"beam_width", .integer = 2}, {"path_count", .integer = 2})},
      {"exec.summarize", "f", 2, PARAMS({"draws", .integer = 3})},
  };
  Trial trial = {arena_create(NULL), .random = {1}};
  for (const Case *op = cases; op < cases + COUNT_OF(cases); op++) {
    int valid_count = 0;
    for (int i = 0; i < DRAWS; i++) {
      valid_count += check_draw(&trial, op);
      arena_reset(trial.arena);
    }
    if (valid_count < LEAST_VALID) print_error("%s: too few draws are valid\n", op->name);
    assert_true(valid_count >= LEAST_VALID);
  }
  arena_destroy(trial.arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(shape_functions_are_sound)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
