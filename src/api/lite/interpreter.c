#include "api/lite/interpreter.h"

#include "base/file.h"
#include "driver/job.h"
#include "driver/model.h"
#include "driver/runner.h"
#include "formats/tflite/elements.h"
#include "kernels/threads.h"
#include "runtime/state.h"

// A loop might never end on zeros.
static const double TRIAL_SECONDS = 10;
enum { MAX_KEPT_SHAPES = 4096 };

typedef struct {
  const char *path;
  Str content;
  Arena *arena;
  LiteFile *file;
} Opening;

static trestle_status open_file(void *argument) {
  Opening *opening = argument;
  Arena *arena = opening->arena = arena_create(NULL);
  const char *path = str_copy(arena, str(opening->content.data ? "<memory>" : opening->path));
  Str content = opening->content;
  size_t size = content.size;
  Error error;
  if (!content.data && (!regular_file_size(path, &size, &error) ||
                        (size && !own_file_map(arena, path, &content, &error))))
    return job_error(&error);
  if (size < 8 || memcmp(content.data + 4, TFLITE_IDENTIFIER, 4) != 0)
    return job_fail(TRESTLE_FAILED, "%s: it is no .tflite file", path);
  opening->file = NEW(arena, LiteFile);
  *opening->file = (LiteFile){arena, 1, path, content};
  return TRESTLE_OK;
}

trestle_status trestle_lite_file_open(const char *path, const void *content, size_t size,
                                      LiteFile **file) {
  Opening opening = {path ? path : "", {content, size}, NULL, NULL};
  trestle_status status = job_call(open_file, &opening);
  if (status != TRESTLE_OK) arena_destroy(opening.arena);
  *file = opening.file;
  return status;
}

void trestle_lite_file_release(LiteFile *file) {
  if (file && !--file->references) arena_destroy(file->arena);
}

static void release_file(void *file) { trestle_lite_file_release(file); }

typedef struct {
  LiteInterpreter prototype;
  bool keeps_all;
  LiteInterpreter *result;
} Creation;

static trestle_status create(void *argument) {
  Creation *creation = argument;
  Arena *root = creation->prototype.root = arena_create(NULL);
  LiteInterpreter *interpreter = arena_copy(root, &creation->prototype, sizeof *interpreter);
  interpreter->file->references++;
  arena_defer(root, release_file, interpreter->file);
  interpreter->view.arena = interpreter->arena = arena_create(root);
  interpreter->scratch = arena_create(root);
  Error error;
  if (!lite_describe(interpreter, creation->keeps_all, &error))
    return job_fail(TRESTLE_FAILED, "%s: %s", interpreter->file->path, error.message);
  creation->result = interpreter;
  return TRESTLE_OK;
}

trestle_status trestle_lite_create(LiteFile *file, int threads, bool keeps_all,
                                   LiteInterpreter **interpreter) {
  Creation creation = {{.budget = budget_create(0),
                        .file = file,
                        .threads = (int)min_int(max_int(threads, 1), MAX_THREADS)},
                       keeps_all,
                       NULL};
  // The arena's own memory keeps the budget.
  trestle_status status = job_call_limited(creation.prototype.budget, 0, NULL, create, &creation);
  budget_release(creation.prototype.budget);
  if (status != TRESTLE_OK) arena_destroy(creation.prototype.root);
  *interpreter = creation.result;
  return status;
}

void trestle_lite_free(LiteInterpreter *interpreter) {
  if (!interpreter || (interpreter->model && !program_can_be_freed(interpreter->model->program)))
    return;
  arena_destroy(interpreter->arena);
  arena_destroy(interpreter->root);
}

LiteSubgraph *trestle_lite_subgraph(const LiteInterpreter *interpreter, int index) {
  return index >= 0 && index < interpreter->subgraphs.count ? &interpreter->subgraphs.items[index]
                                                            : NULL;
}

LiteSignature *trestle_lite_signature(const LiteInterpreter *interpreter, int index) {
  return index >= 0 && index < interpreter->signatures.count ? &interpreter->signatures.items[index]
                                                             : NULL;
}

static trestle_status request(LiteSubgraph *subgraph, double seconds,
                              trestle_status (*body)(void *), void *argument) {
  trestle_status status =
      job_call_limited(subgraph->interpreter->budget, seconds, NULL, body, argument);
  arena_reset(subgraph->interpreter->scratch);
  return status;
}

static TfLiteTensor *tensor_at(const LiteSubgraph *subgraph, int index) {
  return &subgraph->tensors.items[index];
}

typedef struct {
  LiteSubgraph *subgraph;
  int index;
  const int *dims;
  int rank;
} Resizing;

static trestle_status resize(void *argument) {
  const Resizing *task = argument;
  LiteSubgraph *subgraph = task->subgraph;
  bool is_input = false;
  FOR_EACH(index, subgraph->inputs) is_input |= index == task->index;
  if (!is_input) return job_fail(TRESTLE_BAD_CALL, "tensor %d is no input", task->index);
  TfLiteTensor *tensor = tensor_at(subgraph, task->index);
  Ints dims = {0};
  for (int i = 0; i < task->rank; i++)
    vec_push(subgraph->interpreter->scratch, &dims, task->dims[i]);
  Shape shape;
  Error error;
  if (!shape_from_dims(dims, &shape, &error))
    return job_fail(TRESTLE_BAD_CALL, "input '%s': %s", tensor->name, error.message);
  if (!lite_set_shape(tensor, dims)) return TRESTLE_OK;
  subgraph->is_allocated = false;
  subgraph->version++;
  if (tensor->allocation_type == kTfLiteDynamic) return TRESTLE_OK;
  tensor->data.raw = NULL;
  tensor->bytes = (size_t)shape_count(&shape) * dtype_size(lite_dtype(tensor->type));
  return TRESTLE_OK;
}

trestle_status trestle_lite_resize(LiteSubgraph *subgraph, int index, const int *dims, int rank) {
  return request(subgraph, 0, resize, &(Resizing){subgraph, index, dims, rank});
}

static const trestle_signature *signature_of(const LiteSubgraph *subgraph) {
  return &subgraph->interpreter->model->signatures[subgraph->entry].view;
}

static trestle_status refuse_packed(const LiteSubgraph *subgraph, TensorIndices indices) {
  FOR_EACH(index, indices) {
    DType dtype = lite_dtype(tensor_at(subgraph, index)->type);
    if (dtype_is_integer(dtype) && dtype_bits(dtype) < 8)
      return job_fail(TRESTLE_FAILED, "tensor '%s': an input or an output cannot be %s",
                      tensor_at(subgraph, index)->name, dtype_name(dtype));
  }
  return TRESTLE_OK;
}

static trestle_status allocate(void *argument) {
  LiteSubgraph *subgraph = argument;
  LiteInterpreter *interpreter = subgraph->interpreter;
  trestle_status status = refuse_packed(subgraph, subgraph->inputs);
  if (status == TRESTLE_OK) status = refuse_packed(subgraph, subgraph->results);
  if (status == TRESTLE_OK) status = lite_compile(subgraph);
  if (status != TRESTLE_OK) return status;
  Error error;
  if (!model_prepare(interpreter->model, &interpreter->model->signatures[subgraph->entry], &error))
    return job_fail(TRESTLE_FAILED, "%s: %s", interpreter->file->path, error.message);
  subgraph->version++;
  for (int i = 0; i < subgraph->inputs.count; i++) {
    TfLiteTensor *input = tensor_at(subgraph, subgraph->inputs.items[i]);
    Shape shape = lite_shape(input);
    lite_allocate_tensor(input);
    subgraph->arrays[i].dtype = (trestle_dtype)lite_dtype(input->type);
    subgraph->arrays[i].rank = shape.rank;
    memcpy((int64_t *)subgraph->arrays[i].dims, shape.dims, sizeof shape.dims);
  }
  subgraph->has_output_shapes = true;
  for (int i = 0; i < subgraph->results.count; i++) {
    const trestle_tensor *type = &signature_of(subgraph)->outputs[i];
    Ints dims = {(int64_t *)type->dims, type->rank, 0};
    TfLiteTensor *result = tensor_at(subgraph, subgraph->results.items[i]);
    if (type->rank < 0 || ints_contain(dims, DYNAMIC))
      subgraph->has_output_shapes = false;
    else if (result->allocation_type != kTfLiteMmapRo)
      lite_set_shape(result, dims);
    lite_allocate_tensor(result);
  }
  trestle_lite_reset_variables(subgraph);
  subgraph->is_allocated = true;
  return TRESTLE_OK;
}

trestle_status trestle_lite_allocate(LiteSubgraph *subgraph) {
  return subgraph->is_allocated ? TRESTLE_OK : request(subgraph, 0, allocate, subgraph);
}

// Strings that have not been set are empty in a trial.
static trestle_status call(LiteSubgraph *subgraph, bool is_trial, const trestle_tensor **results) {
  LiteInterpreter *interpreter = subgraph->interpreter;
  for (int i = 0; i < subgraph->inputs.count; i++) {
    const TfLiteTensor *input = tensor_at(subgraph, subgraph->inputs.items[i]);
    trestle_tensor *array = &subgraph->arrays[i];
    array->data = input->data.raw;
    if (input->type != kTfLiteString) continue;
    int64_t count = dims_product((Ints){(int64_t *)array->dims, array->rank, 0});
    Error error;
    if (is_trial) {
      Str *strings = NEW_ARRAY(interpreter->scratch, Str, count);
      while (count--) strings[count] = str("");
      array->data = strings;
    } else if (!tflite_strings_decode(interpreter->scratch, (Str){input->data.raw, input->bytes},
                                      count, &array->data, &error)) {
      return job_fail(TRESTLE_FAILED, "input '%s': %s", input->name, error.message);
    }
  }
  return model_runner_call(interpreter->runner, signature_of(subgraph), subgraph->arrays,
                           subgraph->inputs.count, NULL, results);
}

static Str input_shapes(const LiteSubgraph *subgraph) {
  Buffer key = {.arena = subgraph->interpreter->scratch};
  FOR_EACH(index, subgraph->inputs) {
    const TfLiteIntArray *dims = tensor_at(subgraph, index)->dims;
    buffer_append(&key, (Str){(const char *)dims, (size_t)(dims->size + 1) * sizeof(int)});
  }
  return buffer_str(&key);
}

// NULL if the model fails on such inputs, which it may not on real ones.
static Shape *try_shapes(LiteSubgraph *subgraph) {
  LiteInterpreter *interpreter = subgraph->interpreter;
  const trestle_tensor *results;
  interpreter->runner->state = state_create(interpreter->scratch, interpreter->model->program);
  if (call(subgraph, true, &results) != TRESTLE_OK) return NULL;
  Shape *shapes = NEW_ARRAY(interpreter->scratch, Shape, subgraph->results.count);
  for (int i = 0; i < subgraph->results.count; i++)
    shape_from_dims((Ints){(int64_t *)results[i].dims, results[i].rank, 0}, &shapes[i],
                    &(Error){0});
  return shapes;
}

static trestle_status size_outputs(void *argument) {
  LiteSubgraph *subgraph = argument;
  Arena *arena = subgraph->interpreter->arena;
  Str key = input_shapes(subgraph);
  const Shape *shapes = strmap_get(&subgraph->output_shapes, key);
  if (!shapes && (shapes = try_shapes(subgraph)) &&
      subgraph->output_shapes.pairs.used < MAX_KEPT_SHAPES)
    strmap_put(&subgraph->output_shapes, (Str){str_copy(arena, key), key.size},
               arena_copy(arena, shapes, (size_t)subgraph->results.count * sizeof *shapes));
  subgraph->version++;
  for (int i = 0; shapes && i < subgraph->results.count; i++) {
    TfLiteTensor *result = tensor_at(subgraph, subgraph->results.items[i]);
    if (result->allocation_type == kTfLiteMmapRo) continue;
    lite_set_shape(result, shape_dims(&shapes[i]));
    result->data.raw = result->allocation_type == kTfLiteDynamic ? result->data.raw : NULL;
    lite_allocate_tensor(result);
  }
  return TRESTLE_OK;
}

trestle_status trestle_lite_size_outputs(LiteSubgraph *subgraph) {
  if (!subgraph->is_allocated || subgraph->has_output_shapes) return TRESTLE_OK;
  LiteInterpreter *interpreter = subgraph->interpreter;
  trestle_status status = request(subgraph, TRIAL_SECONDS, size_outputs, subgraph);
  interpreter->runner->state = interpreter->model->program->default_state;
  subgraph->has_output_shapes = status == TRESTLE_OK;
  return status;
}

static trestle_status invoke(void *argument) {
  LiteSubgraph *subgraph = argument;
  if (!subgraph->is_allocated)
    return job_fail(TRESTLE_BAD_CALL, "the tensors must be allocated first, and after each resize");
  const trestle_tensor *results;
  lite_push_variables(subgraph);
  trestle_status status = call(subgraph, false, &results);
  if (status != TRESTLE_OK) return status;
  for (int i = 0; i < subgraph->results.count; i++)
    subgraph->version += lite_store(tensor_at(subgraph, subgraph->results.items[i]), &results[i]);
  subgraph->has_output_shapes = true;
  lite_pull_variables(subgraph);
  return TRESTLE_OK;
}

// As in LiteRT, Ctrl-C waits for its end.
trestle_status trestle_lite_invoke(LiteSubgraph *subgraph) {
  LiteInterpreter *interpreter = subgraph->interpreter;
  atomic_store_explicit(&interpreter->is_cancelled, false, memory_order_relaxed);
  trestle_status status =
      job_call_brief(interpreter->budget, &interpreter->is_cancelled, invoke, subgraph);
  arena_reset(interpreter->scratch);
  return status;
}
