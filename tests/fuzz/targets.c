// Each target carries its bytes as far as they go: through the parser, the verifier and the passes,
// to a bounded run and a conversion. SECURITY.md says how to run them.
#include "targets.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/output.h"
#include "driver/arrays.h"
#include "driver/inspect.h"
#include "driver/job.h"
#include "driver/model.h"
#include "driver/runner.h"
#include "driver/source.h"
#include "wire/chunked_proto.h"
#include "wire/npy.h"

#define BOUNDS .threads = 1, .max_memory = 32 << 20, .timeout = 0.5

static const trestle_options bounded = {BOUNDS};
static const trestle_options conversions[] = {
    {BOUNDS, .to = "tflite"},
    {BOUNDS, .to = "tflite", .no_verify = true, .allow_flex = true, .allow_custom_ops = true},
    {BOUNDS, .to = "tflite", .no_verify = true, .quantize = "dynamic"},
    {BOUNDS, .to = "tflite", .no_verify = true, .quantize = "float16", .batch = 2},
    {BOUNDS, .to = "graphdef", .no_verify = true},
    {BOUNDS, .to = "graphdef", .no_verify = true, .target = "tpu"},
    {BOUNDS, .to = "stablehlo", .no_verify = true},
    {BOUNDS, .to = "mlrt", .no_verify = true},
    {BOUNDS, .to = "executor", .no_verify = true, .target = "xla"},
    {BOUNDS, .to = "tf"},
};

typedef struct {
  Arena *arena;
  Str bytes;
  const char *path;
} Input;

static const char *setting(const char *name) {
  const char *value = getenv(name);
  if (!value) abort();
  return value;
}

static const char *scratch_path(const Input *input, const char *name) {
  return format(input->arena, "%s/%s", setting("FUZZ_MODEL"), name);
}

static const char *write_input(const Input *input, const char *name) {
  const char *path = scratch_path(input, name);
  if (!file_write(input->arena, path, input->bytes, &(Error){0})) abort();
  return path;
}

// A single file is read from memory, where AddressSanitizer sees its end.
static trestle_status run_model(void *argument) {
  const Input *input = argument;
  Arena *arena = arena_create(input->arena);
  Str content = path_is_folder(input->path) ? (Str){0} : input->bytes;
  Context *context = job_context(arena, input->path);
  Op *module;
  trestle_model *model;
  trestle_runner *runner;
  if (load_source_content(context, input->path, &content, &bounded, NULL, &module) ||
      model_from_module(module, input->path, "trestle-run", &bounded, &model))
    return TRESTLE_FAILED;
  if (runner_in_arena(arena, model, &runner)) return TRESTLE_OK;
  for (int i = 0; i < trestle_model_signature_count(model); i++) {
    const trestle_signature *signature = trestle_model_signature(model, i);
    const trestle_tensor *outputs;
    InputMaker maker = {.open_dim = 2, .int_limit = 3, .open_rank = 2};
    Arrays inputs = {0};
    if (make_inputs(arena, signature, &maker, &inputs, &(Error){0}))
      trestle_run(runner, signature, inputs.items, inputs.count, &outputs);
  }
  return TRESTLE_OK;
}

static trestle_status inspect(void *argument) {
  const Input *input = argument;
  const json_t *report;
  Str dot;
  return inspect_model(input->arena, input->path, &bounded, &report) ||
         draw_model(input->arena, input->path, &bounded, &dot);
}

// The bytes choose one use besides the run, so that a find repeats.
static void use_model(Input *input, const char *path) {
  input->path = path;
  job_run(&bounded, run_model, input);
  size_t choice = hash_bytes(input->bytes.data, input->bytes.size) % (COUNT_OF(conversions) + 1);
  if (choice == COUNT_OF(conversions))
    job_run(&bounded, inspect, input);
  else
    trestle_convert(path, scratch_path(input, "converted"), &conversions[choice], NULL);
}

static void use_saved_model(Input *input, const char *file) {
  write_input(input, file);
  use_model(input, setting("FUZZ_MODEL"));
}

// The first line is a comment that holds a pipeline.
static trestle_status use_passes(void *argument) {
  const Input *input = argument;
  Str text = input->bytes;
  const char *end = memchr(text.data, '\n', text.size);
  if (!end || !str_consume(&text, "//")) return TRESTLE_FAILED;
  const char *pipeline = str_copy(input->arena, (Str){text.data, (size_t)(end - text.data)});
  char *result;
  trestle_status status = trestle_opt(input->bytes.data, input->bytes.size, pipeline, &result);
  trestle_free(result);
  return status;
}

static trestle_status use_array(void *argument) {
  const Input *input = argument;
  Tensor tensor;
  Error error;
  if (npy_decode(input->arena, input->bytes, &tensor, &error))
    convert_tensor(input->arena, ISA_REFERENCE, &tensor, DT_I16, &error);
  return TRESTLE_OK;
}

static trestle_status join_chunks(void *argument) {
  const Input *input = argument;
  Str message;
  chunked_proto_join(input->arena, input->bytes, &message, &(Error){0});
  return TRESTLE_OK;
}

// The lines are a pattern, a rewrite and, with all that follows, a text.
static void use_regex(Input *input) {
  Buffer model = {.arena = input->arena};
  buffer_puts(&model, "!s = tensor<!tf_type.string>\nfunc.func @main() -> (!s, tensor<i1>) {\n");
  Str rest = input->bytes;
  for (int line = 0; line < 3; line++) {
    buffer_printf(&model, "%%%d = \"tf.Const\"() {value = dense<\"", line);
    for (; rest.size && (line == 2 || !str_consume(&rest, "\n"));
         rest = str_slice(rest, 1, rest.size))
      buffer_printf(&model, "\\%02X", (uint8_t)*rest.data);
    buffer_puts(&model, "\"> : !s} : () -> !s\n");
  }
  buffer_puts(&model, "%3 = \"tf.RegexReplace\"(%2, %0, %1) : (!s, !s, !s) -> !s\n"
                      "%4 = \"tf.RegexFullMatch\"(%2, %0) : (!s, !s) -> tensor<i1>\n"
                      "return %3, %4 : !s, tensor<i1>\n}\n");
  input->bytes = buffer_str(&model);
  input->path = write_input(input, "regex.mlir");
  job_run(&bounded, run_model, input);
}

// Feeds the bytes, as one string, to each function of the target's model. That is loaded once.
static void feed_ops(const Input *input, const char *path) {
  static trestle_model *model;
  static trestle_runner *runner;
  if (!model &&
      (trestle_model_load(path, &bounded, &model) || trestle_runner_create(model, &runner)))
    abort();
  for (int i = 0; i < trestle_model_signature_count(model); i++) {
    const trestle_signature *signature = trestle_model_signature(model, i);
    trestle_tensor string = signature->inputs[0];
    const trestle_tensor *outputs;
    string.data = &(trestle_string){input->bytes.data, input->bytes.size};
    trestle_run(runner, signature, &string, 1, &outputs);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Input input = {arena_create(NULL), size ? (Str){(const char *)data, size} : str(""), NULL};
  const char *target = setting("FUZZ_TARGET");
  const char *ops = format(input.arena, "%s/%s.mlir", FUZZ_OPS, target);
  if (!access(ops, F_OK))
    feed_ops(&input, ops);
  else if (!strcmp(target, "npy"))
    job_run(&bounded, use_array, &input);
  else if (!strcmp(target, "passes"))
    job_run(&bounded, use_passes, &input);
  else if (!strcmp(target, "regex"))
    use_regex(&input);
  else if (!strcmp(target, "saved_model"))
    use_saved_model(&input, "saved_model.pb");
  else if (!strcmp(target, "chunked"))
    job_run(&bounded, join_chunks, &input);
  else if (!strcmp(target, "bundle"))
    use_saved_model(&input, "variables/variables.index");
  else // mlir, mlirbc, jax, pbtxt, pb or tflite.
    use_model(&input, write_input(&input, format(input.arena, "model.%s", target)));
  arena_destroy(input.arena);
  return 0;
}
