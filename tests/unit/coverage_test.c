// No slow path: every numeric `exec` op has a tuned kernel in every type that it accepts.
#include "driver/registry.h"
#include "ir/ir.h"
#include "steps.h"

// Ops that do no arithmetic on arrays. A name that ends in `_` stands for all that start so.
static const char *const not_numeric =
    " const if case while yield call to_bool assert fail expect perturb foreign"      // Control.
    " parallel send receive all_gather all_to_all position_in_group streams pipeline" // Devices.
    " elect enqueue dequeue offload read_for_device assign_from_device"
    " resource local_resource read has_value assign table_ list_" // State.
    " parse_ decode_ encode_ tokenize_ unicode_script"            // Records, files and text.
    " string_ substring regex_ number_to_string skip_grams"
    " tuple tuple_ ragged_ print clock fingerprint cross edit_distance"
    " shape broadcast_shapes broadcast_axes random_key random_stream " // A few numbers each.
    ;

// Their one kernel serves every level, and is a view or ends in tuned code. Other tests hold that.
static const char *const always_tuned =
    " identity reshape expand_dims squeeze bitcast"
    " broadcast tile transpose reverse slice strided_slice strided_update pad "
    "concat split" // Copies.
    " space_to_batch batch_to_space space_to_depth depth_to_space"
    " mfcc" // Rows on threads, with vectorised sums.
    " fused_conv conv_stack fused_dense hybrid_conv quantized_conv quantized_lstm "; // Layers.

// Each step depends on the one before, so their one kernel is scalar.
static const char *const sequential =
    " ctc_ isotonic sample sample_ banded_solve schur triangular_function draw_boxes ";

static bool is_any(DType dtype UNUSED) { return true; }
static bool is_bool(DType dtype) { return dtype == DT_BOOL; }
static bool is_f64(DType dtype) { return dtype == DT_F64; }
static bool is_for_storage(DType dtype) { return !arithmetic_dtype(dtype); }
static bool is_exact(DType dtype) { return !is_inexact(dtype); }

// An op may be followed by a variant, as in "random:normal". Without one it stands for all.
static const struct Exception {
  bool (*has_dtype)(DType);
  const char *ops; // NULL for all.
  const char *reason;
} exceptions[] = {
    {is_for_storage, NULL,
     "Our processors have no arithmetic on floats of 8 bits or integers of 4."},
    {is_bool,
     " neg abs sign sub div rem floor_div floor_mod pow shift_left shift_right popcount"
     " scatter_nd:sub scatter_nd:div pool:mean conv conv_input_grad conv_filter_grad ",
     "TensorFlow and LiteRT have no such arithmetic on bools."},
    {is_exact, " resize_grad ", "An integer has no gradient."},
    {dtype_is_complex,
     " sign pow sqrt rsqrt cbrt expm1 log log1p sigmoid sin cos tan asin acos atan sinh cosh"
     " tanh asinh acosh atanh ",
     "SLEEF has no complex functions, and the C library gets their branch cuts right."},
    {dtype_is_complex,
     " min max less less_equal reduce:min reduce:max scan:min scan:max scatter_nd:min"
     " scatter_nd:max pool:min pool:max pool_arg_max arg_max arg_sort search_sorted unique ",
     "Complex numbers are ordered only by StableHLO's convention, which no model leans on."},
    {dtype_is_complex, " conv_filter_grad ", "TensorFlow has no complex convolution."},
    {dtype_is_complex,
     " cholesky triangular_solve lu qr householder_qr householder_product eigh svd ",
     "The blocked kernels are real."},
    {is_any, " hash_signs ", "Its time goes into hashing rows of a few bytes."},
    {is_any,
     " igamma igammac betainc zeta bessel_ dawson expint fresnel_ spence gamma_sample_grad ",
     "Each element takes its own number of terms of a series."},
    {is_any, " nms litert_nms class_nms random:permutation random:truncated_normal ",
     "Each step depends on what the one before has chosen or rejected."},
    {is_any, " range cast:truncate ",
     "The reference does these in blocks, with one operation for each element."},
    {is_f64, " erfinv random:normal resize resize_grad resample ",
     "The vector code for these is of single precision, as TensorFlow's resizes are."},
    {is_half, " next_after fft ", "TensorFlow has neither for the half types."},
};

typedef struct {
  Trial trial;
  DType dtype;
  StrMap seen;
  bool is_needed[COUNT_OF(exceptions)];
  int gaps;
} Survey;

static bool is_listed(const char *name, const char *list) {
  for (const char *word = list + 1, *end; (end = strchr(word, ' ')); word = end + 1) {
    size_t size = end - word;
    if (!strncmp(name, word, size) && (!name[size] || name[size] == ':' || end[-1] == '_'))
      return true;
  }
  return false;
}

static void judge(Survey *survey, const char *name) {
  const Trial *trial = &survey->trial;
  if (*trial->error.message) {
    if (!strstr(trial->error.message, dtype_name(survey->dtype))) { // It must be for its type.
      print_error("exec.%s fails: %s\n", name, trial->error.message);
      survey->gaps++;
    }
    return;
  }
  const char *op = format(survey->seen.pairs.arena, "exec.%.*s", (int)strcspn(name, ":"), name);
  strmap_put(&survey->seen, str(op), survey);
  if (find_tuned_kernel(op) && !trial->falls_back) return;
  for (int i = 0; i < COUNT_OF(exceptions); i++)
    if (exceptions[i].has_dtype(survey->dtype) &&
        (!exceptions[i].ops || is_listed(name, exceptions[i].ops))) {
      survey->is_needed[i] = true;
      return;
    }
  print_error("exec.%s has no tuned path for %s\n", name, dtype_name(survey->dtype));
  survey->gaps++;
}

// With `key`, the variant is that parameter too.
static void try_op(Survey *survey, const char *name, const char *key, Param params,
                   Tensors operands, int result_count) {
  Arena *arena = survey->trial.arena;
  Vec(Param) items = {0};
  for (int i = 0; i < params.count; i++) vec_push(arena, &items, params.items[i]);
  if (key) vec_push(arena, &items, (Param){key, .text = str(strchr(name, ':') + 1)});
  run_op(&survey->trial, format(arena, "exec.%.*s", (int)strcspn(name, ":"), name),
         (Param){.items = items.items, items.count}, operands, result_count);
  judge(survey, name);
}

static Tensor ones(Survey *survey, DType dtype, Ints dims) {
  return whole_tensor(&survey->trial, dtype, dims, 1, 1);
}

#define TRY(name, params, ...) try_op(survey, name, NULL, params, TENSORS(__VA_ARGS__), 1)
#define TRY_EACH(name, key, variants, params, ...)                                                 \
  for (int i = 0; i < COUNT_OF(variants); i++)                                                     \
  try_op(survey, format(survey->trial.arena, "%s:%s", name, (variants)[i]), key, params,           \
         TENSORS(__VA_ARGS__), 1)
#define OF(...) ones(survey, survey->dtype, INTS(__VA_ARGS__))
#define INDICES(...) ones(survey, DT_I32, INTS(__VA_ARGS__))
#define LIST(...) list_tensor(INTS(__VA_ARGS__))
#define NUMBER(dtype, value) scalar_tensor(&survey->trial, dtype, value)

static void try_elementwise(Survey *survey, const Dialect *exec) {
  Tensor x = OF(40), operands[] = {x, x, x};
  for (int i = 0; i < exec->op_count; i++) {
    const Kernel *kernel = find_kernel(exec->ops[i].name);
    const char *name = exec->ops[i].name + strlen("exec.");
    if (kernel && kernel->elementwise_arity && !is_listed(name, " cast select "))
      try_op(survey, name, NULL, NO_PARAMS, (Tensors){operands, kernel->elementwise_arity, 0}, 1);
  }
  TRY("select", NO_PARAMS, ones(survey, DT_BOOL, INTS(40)), x, x);
  for (DType to = DT_F32; to < DT_COUNT; to++)
    if (arithmetic_dtype(survey->trial.result_dtype = to)) TRY("cast", NO_PARAMS, x);
  survey->trial.result_dtype = DT_BF16;
  if (survey->dtype == DT_F32) TRY("cast:truncate", PARAMS({"truncate", .integer = true}), x);
  TRY("activate", NO_PARAMS, x);
  TRY("map_bytes", NO_PARAMS, x, OF(256));
  TRY("range", NO_PARAMS, NUMBER(survey->dtype, 0), NUMBER(survey->dtype, 1),
      NUMBER(survey->dtype, 1));
}

static void try_axes(Survey *survey) {
  static const char *const reducers[] = {"add", "mul", "min", "max", "mean"};
  static const char *const scanners[] = {"add", "mul", "min", "max", "log_add_exp"};
  Tensor x = OF(20, 40), none = OF(0);
  for (int axis = 0; axis < 2; axis++) {
    TRY_EACH("reduce", "combiner", reducers, NO_PARAMS, x, LIST(axis));
    TRY_EACH("scan", "combiner", scanners, NO_PARAMS, x, NUMBER(DT_I32, axis));
    TRY("arg_max", NO_PARAMS, x, NUMBER(DT_I32, axis));
  }
  TRY("softmax", NO_PARAMS, x);
  TRY("layer_norm", NO_PARAMS, x, none, none);
  TRY("round_rows", PARAMS({"row_rank", .integer = 1}), x);
  try_op(survey, "summarize", NULL, NO_PARAMS, TENSORS(x), 2);
  TRY("arg_sort", NO_PARAMS, x, NUMBER(DT_I32, 5));
  TRY("search_sorted", NO_PARAMS, x, x);
  TRY("where", NO_PARAMS, x);
  try_op(survey, "unique", NULL, NO_PARAMS, TENSORS(OF(40), NUMBER(DT_I32, 0)), 2);
}

static void try_indexing(Survey *survey) {
  static const char *const combiners[] = {"add", "sub", "mul", "div", "min", "max"};
  Tensor x = OF(20, 40), indices = INDICES(20, 1);
  TRY("gather", NO_PARAMS, x, indices, NUMBER(DT_I32, 0));
  TRY("gather_nd", NO_PARAMS, x, indices);
  TRY("scatter_nd", NO_PARAMS, x, indices, x);
  TRY_EACH("scatter_nd", "combiner", combiners, NO_PARAMS, x, indices, x);
}

static void try_products(Survey *survey) {
  TRY("matmul", NO_PARAMS, OF(9, 9), OF(9, 9));
  TRY("einsum", PARAMS({"equation", .text = str("bij,bkj->kbi")}), OF(2, 9, 9), OF(2, 9, 9));
  for (int rank = 1; rank <= 3; rank++)
    for (int is_depthwise = 0; is_depthwise < 2; is_depthwise++) {
      Arena *arena = survey->trial.arena;
      Ints image = dims_splice(arena, INTS(1, 2), 1, 0, ints_filled(arena, rank, 5));
      Ints filter = dims_concat(arena, ints_filled(arena, rank, 3), INTS(2, 2 - is_depthwise));
      Tensor x = ones(survey, survey->dtype, image), weights = ones(survey, survey->dtype, filter);
      Param params =
          PARAMS({"padding", .text = str("SAME")}, {"depthwise", .integer = is_depthwise});
      TRY("conv", params, x, weights);
      TRY("conv_input_grad", params, x, weights, list_tensor(image));
      TRY("conv_filter_grad", params, x, x, list_tensor(filter));
    }
}

static void try_images(Survey *survey) {
  static const char *const combiners[] = {"add", "mul", "min", "max", "mean"};
  static const char *const methods[] = {"nearest", "bilinear", "bicubic", "area"};
  Tensor x = OF(1, 6, 6, 3), pair = ones(survey, DT_F32, INTS(2));
  Param params = PARAMS({"padding", .text = str("SAME")}, {"window", .ints = INTS(1, 3, 3, 1)});
  TRY_EACH("pool", "combiner", combiners, params, x);
  TRY("mean_pool_grad", params, x, list_tensor(dims_of(&x)));
  TRY("pool_arg_max", params, x);
  TRY("patches", params, x, NUMBER(survey->dtype, 0));
  TRY_EACH("resize", "method", methods, NO_PARAMS, x, LIST(9, 9));
  TRY_EACH("resize_grad", "method", methods, NO_PARAMS, x, LIST(9, 9));
  TRY("resample", PARAMS({"sampler", .text = str("box")}), x, LIST(9, 9), pair, pair);
  Tensor limit = NUMBER(DT_I32, 2), half = NUMBER(DT_F32, 0.5);
  try_op(survey, "nms", NULL, NO_PARAMS, TENSORS(OF(5, 4), OF(5), limit, half, half, half), 2);
  try_op(survey, "litert_nms", NULL, NO_PARAMS, TENSORS(OF(5, 4), OF(5), limit, half, half, half),
         2);
  TRY("hash_signs", NO_PARAMS, pair, OF(2, 3), pair);
  TRY("class_nms", NO_PARAMS, OF(1, 5, 1, 4), OF(1, 5, 2), limit, half, half);
}

static void try_special(Survey *survey) {
  static const char *const distributions[] = {"uniform", "normal", "truncated_normal",
                                              "permutation"};
  DType dtype = survey->trial.result_dtype = survey->dtype;
  Tensor words = ones(survey, DT_U64, INTS(2));
  TRY_EACH("random", "distribution", distributions, NO_PARAMS, LIST(40), words, words);
  survey->trial.result_dtype = dtype_real_part(dtype) == DT_F64 ? DT_C128 : DT_C64;
  TRY("fft", NO_PARAMS, OF(3, 12), LIST(12));
  survey->trial.result_dtype = dtype_real_part(dtype);
  if (dtype_is_complex(dtype)) TRY("fft", PARAMS({"inverse", .integer = true}), OF(3, 7), LIST(12));

  Tensor matrix = whole_tensor(&survey->trial, dtype, INTS(40, 40), 0, 0);
  for (int i = 0; i < 40; i++) store_int(dtype, matrix.data, 41 * i, 1);
  TRY("hadamard", PARAMS({"size", .integer = 8}), matrix);
  TRY("cholesky", NO_PARAMS, matrix);
  TRY("triangular_solve", NO_PARAMS, matrix, matrix);
  try_op(survey, "lu", NULL, NO_PARAMS, TENSORS(matrix), 3);
  try_op(survey, "qr", NULL, NO_PARAMS, TENSORS(matrix), 2);
  try_op(survey, "householder_qr", NULL, NO_PARAMS, TENSORS(matrix), 2);
  TRY("householder_product", NO_PARAMS, matrix, OF(40));
  try_op(survey, "eigh", NULL, NO_PARAMS, TENSORS(matrix), 2);
  try_op(survey, "svd", NULL, NO_PARAMS, TENSORS(matrix), 3);
}

// The passes make attention and embedding bags of f32 alone.
static void try_fused(Survey *survey) {
  Trial *trial = &survey->trial;
  Fused fused = {.trial = trial};
  int64_t x = add_input(&fused, OF(20, 20));
  run_fused(&fused, "exec.chain", INTS(STEP(&fused, "mul", STEP(&fused, "add", x, x), x)));
  judge(survey, "chain");
  if (survey->dtype != DT_F32) return;
  fused.steps.count = 0;
  int64_t weights = STEP(&fused, "softmax", STEP(&fused, "matmul", x, x));
  run_fused(&fused, "exec.attention", INTS(STEP(&fused, "matmul", weights, x)));
  judge(survey, "attention");
  fused.steps.count = 0;
  int64_t ids = add_input(&fused, INDICES(20)), segments = add_input(&fused, INDICES(20, 1));
  int64_t rows = STEP(&fused, "gather", x, ids, add_input(&fused, NUMBER(DT_I32, 0)));
  int64_t sums = add_step(&fused, "exec.scatter_nd", INTS(x, segments, rows),
                          PARAMS({"combiner", .text = str("add")}));
  run_fused(&fused, "exec.embedding_bag", INTS(sums));
  judge(survey, "embedding_bag");
}

TEST(every_op_is_tuned_in_every_type) {
  Cpu cpu = {0};
  assert_true(cpu_choose_level(&cpu, &(Error){0}));
  if (!is_tuned(&cpu)) skip();
  Arena *arena = arena_create(NULL);
  const Dialect *exec =
      dialect_named(context_create(arena, &trestle_registry, (DiagnosticSink){0}), str("exec"));
  Survey survey = {.seen = {{.arena = arena}}};
  for (survey.dtype = DT_F32; survey.dtype < DT_COUNT; survey.dtype++) {
    if (dtype_class(survey.dtype) == CLASS_OTHER) continue;
    survey.trial = (Trial){arena_create(arena), .cpu = cpu};
    try_elementwise(&survey, exec);
    try_axes(&survey);
    try_indexing(&survey);
    try_products(&survey);
    try_images(&survey);
    try_special(&survey);
    try_fused(&survey);
    arena_destroy(survey.trial.arena);
  }
  for (int i = 0; i < exec->op_count; i++) {
    const char *name = exec->ops[i].name + strlen("exec.");
    if (strmap_get(&survey.seen, str(exec->ops[i].name)) || is_listed(name, not_numeric) ||
        is_listed(name, always_tuned) || is_listed(name, sequential))
      continue;
    print_error("exec.%s is neither tried nor listed\n", name);
    survey.gaps++;
  }
  for (int i = 0; i < COUNT_OF(exceptions); i++) {
    if (!survey.is_needed[i])
      print_error("this exception is out of date: %s\n", exceptions[i].reason);
    survey.gaps += !survey.is_needed[i];
  }
  arena_destroy(arena);
  assert_int_equal(survey.gaps, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_op_is_tuned_in_every_type)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
