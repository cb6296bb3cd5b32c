#include "serve/inference.h"

#include "base/clock.h"
#include "base/dims.h"
#include "driver/job.h"
#include "driver/model.h"
#include "serve/catalog.h"
#include "serve/codecs.h"
#include "wire/tensor_proto.h"

// A predictor may be called on a signature of any of the three.
static bool has_method(const ServedSignature *signature, Method method) {
  static const char *const names[] = {"tensorflow/serving/predict", "tensorflow/serving/classify",
                                      "tensorflow/serving/regress"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if ((method == METHOD_PREDICT || (int)method == i) &&
        !strcmp(signature->definition->value->method_name, names[i]))
      return true;
  return false;
}

Task *add_task(Exchange *exchange, Method method, Str signature_name) {
  if (!find_servable(exchange)) return NULL;
  const ServedSignature *signature = servable_signature(exchange->servable, signature_name);
  if (!signature) {
    bool is_grpc_predict = exchange->codec == &grpc_codec && method == METHOD_PREDICT;
    refuse(exchange, is_grpc_predict ? CODE_FAILED_PRECONDITION : CODE_INVALID_ARGUMENT,
           "Serving signature name: \"%.*s\" not found in signature def",
           STR_ARG(signature_name.size ? signature_name : str("serving_default")));
  } else if (signature->fault) {
    refuse(exchange, CODE_UNIMPLEMENTED, "%s", signature->fault);
  } else if (settings.checks_method_names && !has_method(signature, method)) {
    INVALID(exchange, "signature '%s' is for the method '%s'", signature->view->name,
            signature->definition->value->method_name);
  } else {
    trestle_tensor *inputs =
        NEW_ARRAY(exchange->arena, trestle_tensor, signature->view->input_count);
    vec_push(exchange->arena, &exchange->tasks, (Task){method, signature, .inputs = inputs});
    return &vec_last(exchange->tasks);
  }
  return NULL;
}

static int position_among(const trestle_tensor *ports, int count, Str name) {
  for (int i = 0; i < count; i++)
    if (str_is(name, ports[i].name)) return i;
  return -1;
}

int input_position(const Task *task, Str name) {
  return position_among(task->signature->view->inputs, task->signature->view->input_count, name);
}

bool set_input(Exchange *exchange, Task *task, Str name, const Tensor *value) {
  int position = input_position(task, name);
  if (position < 0)
    return INVALID(exchange, "signature '%s' has no input '%.*s'", task->signature->view->name,
                   STR_ARG(name));
  const trestle_tensor *port = &task->signature->view->inputs[position];
  if ((DType)port->dtype != value->dtype)
    return INVALID(exchange, "input '%s' is %s, not %s", port->name, dtype_name(value->dtype),
                   dtype_name((DType)port->dtype));
  Tensor *kept = arena_copy(exchange->arena, value, sizeof *value), fitted;
  // TensorFlow does not check shapes, and its clients send a column as a vector.
  if (kept->shape.rank == 1 && port->rank == 2 && port->dims[0] == DYNAMIC && port->dims[1] == 1) {
    kept->shape.dims[kept->shape.rank++] = 1;
    task->has_flat_inputs = true;
  }
  task->inputs[position] = array_of_tensor(port->name, kept);
  Error error;
  return fit_array(exchange->arena, ISA_REFERENCE, port, &task->inputs[position], &fitted,
                   &error) ||
         INVALID(exchange, "input '%s': %s", port->name, error.message);
}

bool read_tensor_proto(Exchange *exchange, Str name, const Tf__Tensor *proto, Tensor *tensor) {
  Error error = {"it is empty"};
  bool is_splat, is_valid = proto && tensor_layout_from_proto(proto->dtype, proto->tensor_shape,
                                                              tensor, &error);
  if (is_valid && tensor_size(tensor) > (size_t)settings.max_request_bytes)
    return refuse(exchange, CODE_RESOURCE_EXHAUSTED,
                  "input '%.*s' is larger than the limit of %lld bytes (--max_request_bytes)",
                  STR_ARG(name), (long long)settings.max_request_bytes);
  if (!is_valid || !tensor_from_proto(exchange->arena, proto, tensor, &is_splat, &error))
    return INVALID(exchange, "input '%.*s': %s", STR_ARG(name), error.message);
  if (is_splat) tensor->data = tensor_expand_splat(exchange->arena, tensor);
  return true;
}

bool complete_inputs(Exchange *exchange, Task *task) {
  const Tf__Signature *definition = task->signature->definition->value;
  for (size_t i = 0; i < definition->n_defaults; i++) {
    Str name = str(definition->defaults[i]->key);
    int position = input_position(task, name);
    Tensor value;
    if (position >= 0 && !task->inputs[position].name &&
        !(read_tensor_proto(exchange, name, definition->defaults[i]->value, &value) &&
          set_input(exchange, task, name, &value)))
      return false;
  }
  for (int i = 0; i < task->signature->view->input_count; i++)
    if (!task->inputs[i].name)
      return INVALID(exchange, "the input '%s' is missing", task->signature->view->inputs[i].name);
  return true;
}

// Of two values of one feature, the later counts.
bool set_examples(Exchange *exchange, Task *task, Str context, Strs examples) {
  if (!examples.count) return INVALID(exchange, "Input is empty");
  if (context.size * (size_t)examples.count > (size_t)settings.max_request_bytes)
    return refuse(exchange, CODE_RESOURCE_EXHAUSTED,
                  "with their context, the examples pass --max_request_bytes");
  Str *records = NEW_ARRAY(exchange->arena, Str, examples.count);
  for (int i = 0; i < examples.count; i++) {
    Buffer record = {.arena = exchange->arena};
    if (context.size) buffer_append(&record, context), buffer_append(&record, examples.items[i]);
    records[i] = context.size ? buffer_str(&record) : examples.items[i];
  }
  return set_input(exchange, task, str("inputs"),
                   &(Tensor){DT_STRING, {1, {examples.count}}, records}) &&
         complete_inputs(exchange, task);
}

trestle_runner *worker_runner(Servable *servable, int worker) {
  if (!servable->runners[worker])
    trestle_runner_create(servable->model, &servable->runners[worker]);
  return servable->runners[worker];
}

static void free_output(void *output) { trestle_output_free(output); }

typedef struct {
  Exchange *exchange;
  trestle_runner *runner;
} Calls;

// The next call would take the outputs back.
static trestle_status keep_outputs(const Calls *calls, Task *task) {
  Arena *arena = calls->exchange->arena;
  int count = task->signature->view->output_count;
  trestle_tensor *outputs = NEW_ARRAY(arena, trestle_tensor, count), *kept;
  for (int i = 0; i < count; i++) {
    trestle_status status = trestle_output_keep(calls->runner, i, &kept);
    if (status != TRESTLE_OK) return status;
    arena_defer(arena, free_output, kept);
    outputs[i] = *kept;
  }
  task->outputs = outputs;
  return TRESTLE_OK;
}

static trestle_status make_calls(void *argument) {
  const Calls *calls = argument;
  trestle_status status = TRESTLE_OK;
  for (int i = 0, count = calls->exchange->tasks.count; status == TRESTLE_OK && i < count; i++) {
    Task *task = &calls->exchange->tasks.items[i];
    const trestle_signature *view = task->signature->view;
    status = trestle_run(calls->runner, view, task->inputs, view->input_count, &task->outputs);
    if (status == TRESTLE_OK && i + 1 < count) status = keep_outputs(calls, task);
  }
  return status;
}

bool run_tasks(Exchange *exchange, int worker) {
  Calls calls = {exchange, worker_runner(exchange->servable, worker)};
  double start = clock_seconds();
  trestle_status status =
      !calls.runner ? TRESTLE_OUT_OF_MEMORY
      : start >= exchange->deadline
          ? TRESTLE_STOPPED
          : job_call_limited(exchange->servable->model->budget, exchange->deadline - start,
                             &exchange->is_cancelled, make_calls, &calls);
  exchange->run_seconds = clock_seconds() - start;
  return status == TRESTLE_OK || refuse_for(exchange, status);
}

Tensor task_output(const Task *task, int position) {
  const trestle_tensor *output = &task->outputs[position];
  Tensor tensor = {(DType)output->dtype, {output->rank, {0}}, (void *)output->data};
  for (int i = 0; i < output->rank; i++) tensor.shape.dims[i] = output->dims[i];
  if (task->has_flat_inputs && output->rank == 2 && output->dims[1] == 1) tensor.shape.rank = 1;
  return tensor;
}

Ts__ModelSpec *served_spec(Exchange *exchange, const Task *task) {
  Ts__ModelSpec *spec = PROTO_NEW(exchange->arena, ts__model_spec);
  spec->name = (char *)exchange->servable->model_name;
  spec->version = PROTO_NEW(exchange->arena, ts__integer);
  spec->version->value = exchange->servable->version;
  if (task) spec->signature_name = (char *)task->signature->view->name;
  return spec;
}

// Leaves `output` without a type if the signature has none of that name. It must have a row for
// each example.
static bool named_output(Exchange *exchange, const Task *task, const char *name, DType dtype,
                         Tensor *output) {
  const trestle_signature *view = task->signature->view;
  int position = position_among(view->outputs, view->output_count, str(name));
  *output = position < 0 ? (Tensor){0} : task_output(task, position);
  int64_t count = task->inputs[input_position(task, str("inputs"))].dims[0];
  bool is_vector = task->method == METHOD_REGRESS && output->shape.rank == 1;
  return position < 0 ||
         (output->dtype == dtype && (output->shape.rank == 2 || is_vector) &&
          output->shape.dims[0] == count) ||
         INVALID(exchange,
                 "the output '%s' is %s%s, and not %s with a row for each of %lld examples", name,
                 dtype_name(output->dtype), shape_text(&output->shape).text, dtype_name(dtype),
                 (long long)count);
}

Ts__Classifications *classifications_of(Exchange *exchange, const Task *task) {
  Arena *arena = exchange->arena;
  Tensor labels, scores;
  if (!named_output(exchange, task, "classes", DT_STRING, &labels) ||
      !named_output(exchange, task, "scores", DT_F32, &scores))
    return NULL;
  if ((!labels.dtype && !scores.dtype) ||
      (labels.dtype && scores.dtype && !shape_equal(&labels.shape, &scores.shape)))
    return INVALID(exchange,
                   "a classifier has the outputs 'classes' or 'scores', or both with one shape"),
           NULL;
  const int64_t *dims = (labels.dtype ? &labels : &scores)->shape.dims;
  Ts__Classifications *result = PROTO_NEW(arena, ts__classifications);
  result->classifications =
      NEW_ARRAY(arena, Ts__Classes *, result->n_classifications = (size_t)dims[0]);
  for (int64_t row = 0, at = 0; row < dims[0]; row++) {
    Ts__Classes *classes = result->classifications[row] = PROTO_NEW(arena, ts__classes);
    classes->classes = NEW_ARRAY(arena, Ts__Class *, classes->n_classes = (size_t)dims[1]);
    for (int64_t i = 0; i < dims[1]; i++, at++) {
      Ts__Class *class = classes->classes[i] = PROTO_NEW(arena, ts__class);
      if (labels.dtype) class->label = str_bytes(((const Str *)labels.data)[at]);
      if (scores.dtype) class->score = ((const float *)scores.data)[at];
    }
  }
  return result;
}

Ts__Regressions *regressions_of(Exchange *exchange, const Task *task) {
  Arena *arena = exchange->arena;
  Tensor values;
  if (!named_output(exchange, task, "outputs", DT_F32, &values)) return NULL;
  if (!values.dtype || tensor_count(&values) != values.shape.dims[0])
    return INVALID(exchange,
                   "a regressor has the output 'outputs', with one number for each example"),
           NULL;
  Ts__Regressions *result = PROTO_NEW(arena, ts__regressions);
  result->regressions =
      NEW_ARRAY(arena, Ts__Regression *, result->n_regressions = (size_t)values.shape.dims[0]);
  for (size_t i = 0; i < result->n_regressions; i++) {
    result->regressions[i] = PROTO_NEW(arena, ts__regression);
    result->regressions[i]->value = ((const float *)values.data)[i];
  }
  return result;
}
