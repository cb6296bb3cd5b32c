// Each target carries its bytes as far as they go: through the parser, the verifier and the passes,
// to a bounded run and a conversion. SECURITY.md says how to run them.
#include "targets.h"

#include <stdlib.h>

#include "api/arrays.h"
#include "api/model.h"
#include "api/runner.h"
#include "api/source.h"
#include "api/status.h"
#include "api/targets.h"
#include "base/file.h"
#include "ir/verify.h"
#include "rewrite/pipeline.h"
#include "wire/npy.h"

static const trestle_options options = {.threads = 1, .max_memory = 32 << 20, .timeout = 2};

typedef struct {
  Arena *arena;
  Str bytes;
} Input;

static void run_model(Arena *arena, const char *path, Str content) {
  Op *module;
  trestle_model *model;
  trestle_runner *runner;
  if (load_source_content(api_context(arena, path), path, content, &options, &module) ||
      model_from_module(module, path, "trestle-run", &options, &model) ||
      runner_in_arena(arena, model, &runner))
    return;
  for (int i = 0; i < trestle_model_signature_count(model); i++) {
    const trestle_signature *signature = trestle_model_signature(model, i);
    const trestle_tensor *outputs;
    InputMaker maker = {.open_dim = 2, .int_limit = 3, .open_rank = 2};
    Arrays inputs = {0};
    if (make_inputs(arena, signature, &maker, &inputs, &(Error){0}))
      trestle_run(runner, signature, inputs.items, inputs.count, &outputs);
  }
}

static void convert_model(Arena *arena, const char *path, Str content, const char *to) {
  trestle_options converting = options;
  converting.to = to;
  Op *module;
  const Target *target;
  Buffer pipeline = {.arena = arena};
  if (choose_target("", &converting, &target) ||
      load_source_content(api_context(arena, path), path, content, &options, &module))
    return;
  target->add_passes(&pipeline, &options);
  if (run_passes(module, buffer_str(&pipeline).data) && verify(module))
    target->write(arena, module, &options, &content);
}

static void use_model(Arena *arena, const char *path, Str content) {
  static const char *const formats[] = {"tflite", "graphdef", "stablehlo", "mlrt", "tf"};
  run_model(arena_create(arena), path, content);
  convert_model(arena_create(arena), path, content, formats[content.size % COUNT_OF(formats)]);
}

// FUZZ_MODEL is a copy of a SavedModel, one of whose files is written over.
static void use_saved_model(Input input, const char *file) {
  const char *folder = getenv("FUZZ_MODEL");
  if (!folder || !file_write(input.arena, format(input.arena, "%s/%s", folder, file), input.bytes,
                             &(Error){0}))
    abort();
  use_model(input.arena, folder, (Str){0});
}

static void use_array(Input input) {
  Tensor tensor;
  Error error;
  if (npy_decode(input.arena, input.bytes, &tensor, &error))
    convert_tensor(input.arena, &tensor, DT_I16, &error);
}

static trestle_status fuzz(void *argument) {
  Input *input = argument;
  input->arena = arena_create(NULL);
  const char *target = getenv("FUZZ_TARGET");
  if (!target) abort();
  if (!strcmp(target, "npy"))
    use_array(*input);
  else if (!strcmp(target, "saved_model"))
    use_saved_model(*input, "saved_model.pb");
  else if (!strcmp(target, "bundle"))
    use_saved_model(*input, "variables/variables.index");
  else // mlir, pbtxt, pb or tflite.
    use_model(input->arena, format(input->arena, "model.%s", target), input->bytes);
  return TRESTLE_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Input input = {NULL, size ? (Str){(const char *)data, size} : str("")};
  api_job(&options, fuzz, &input);
  arena_destroy(input.arena);
  return 0;
}
