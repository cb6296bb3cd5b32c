// Calls: matches the caller's arrays to a signature's inputs, and hands back its outputs.
#include "driver/runner.h"

#include <stdlib.h>

#include "base/fork.h"
#include "driver/job.h"
#include "driver/model.h"
#include "driver/outputs.h"
#include "runtime/runner.h"

static trestle_status create_runner(void *argument) {
  trestle_runner *runner = argument;
  int most = 1;
  for (int i = 0; i < runner->model->names.count; i++) {
    const trestle_signature *signature = &runner->model->signatures[i].view;
    most = (int)max_int(most, max_int(signature->input_count, signature->output_count));
  }
  Arena *arena = runner->arena = arena_create(NULL);
  runner->call_arena = arena_create(arena);
  runner->spare_arena = arena_create(arena);
  runner->runner = runner_create(arena, runner->model->program);
  runner->inputs = NEW_ARRAY(arena, Tensor, most);
  runner->outputs = NEW_ARRAY(arena, Tensor, most);
  runner->output_arrays = NEW_ARRAY(arena, trestle_tensor, most);
  runner->returns = returns_create(arena, most);
  return TRESTLE_OK;
}

trestle_status model_runner_create(trestle_model *model, trestle_runner **result) {
  trestle_runner runner = {
      .model = model, .state = model->program->default_state, .timeout = model->timeout};
  trestle_status status = job_call(create_runner, &runner);
  *result = status == TRESTLE_OK ? malloc(sizeof runner) : NULL;
  if (*result) {
    **result = runner;
    return TRESTLE_OK;
  }
  arena_destroy(runner.arena);
  return status != TRESTLE_OK ? status : job_fail(TRESTLE_OUT_OF_MEMORY, "out of memory");
}

// A thread of the parent was in a call with it, so what it holds can be neither used nor freed.
static bool is_orphaned(const trestle_runner *runner) {
  return runner->busy_in && runner->busy_in != fork_generation();
}

void model_runner_free(trestle_runner *runner) {
  if (runner && !is_orphaned(runner)) arena_destroy(runner->arena);
  free(runner);
}

static void free_runner(void *runner) { model_runner_free(runner); }

trestle_status runner_in_arena(Arena *arena, trestle_model *model, trestle_runner **runner) {
  trestle_status status = model_runner_create(model, runner);
  if (status == TRESTLE_OK) arena_defer(arena, free_runner, *runner);
  return status;
}

typedef struct {
  trestle_runner *runner;
  ModelSignature *signature;
  const trestle_tensor *arrays;
  int array_count;
  const trestle_buffer *buffers; // May be NULL.
  Error error;
} NamedCall;

static const char *list_names(Arena *arena, const trestle_tensor *arrays, int count) {
  Buffer names = {.arena = arena};
  for (int i = 0; i < count; i++)
    buffer_printf(&names, "%s%s", i ? ", " : "", arrays[i].name ? arrays[i].name : "(unnamed)");
  return count ? buffer_str(&names).data : "none";
}

static int port_position(const trestle_signature *signature, const char *name, int position) {
  if (!name) return position < signature->input_count ? position : -1;
  for (int i = 0; i < signature->input_count; i++) {
    int port = (position + i) % signature->input_count;
    if (!strcmp(signature->inputs[port].name, name)) return port;
  }
  return -1;
}

static bool accept_input(NamedCall *call, const trestle_tensor *port, const trestle_tensor *array,
                         Tensor *tensor) {
  if (tensor->dtype) return fail(&call->error, "it is given twice");
  return fit_array(call->runner->call_arena, call->runner->model->program->cpu.isa, port, array,
                   tensor, &call->error);
}

static bool match_inputs(NamedCall *call) {
  const trestle_signature *signature = &call->signature->view;
  Tensor *inputs = call->runner->inputs;
  Arena *arena = call->runner->call_arena;
  for (int i = 0; i < signature->input_count; i++) inputs[i].dtype = DT_INVALID;
  for (int i = 0; i < call->array_count; i++) {
    const trestle_tensor *array = &call->arrays[i];
    int port = port_position(signature, array->name, i);
    if (port < 0)
      return fail(&call->error, "signature '%s' has no input '%s'; its inputs are: %s",
                  signature->name, list_names(arena, array, 1),
                  list_names(arena, signature->inputs, signature->input_count));
    if (!accept_input(call, &signature->inputs[port], array, &inputs[port]))
      return fail_within(&call->error, "input '%s'", signature->inputs[port].name);
  }
  for (int i = 0; i < signature->input_count; i++)
    if (!inputs[i].dtype)
      return fail(&call->error, "the input '%s' is missing; given: %s", signature->inputs[i].name,
                  list_names(arena, call->arrays, call->array_count));
  return true;
}

static bool hand_over_outputs(NamedCall *call) {
  const trestle_signature *signature = &call->signature->view;
  for (int i = 0; i < signature->output_count; i++) {
    const Tensor *tensor = &call->runner->outputs[i];
    trestle_tensor *array = &call->runner->output_arrays[i];
    *array = array_of_tensor(signature->outputs[i].name, tensor);
    if (!call->buffers || !call->buffers[i].data) continue;
    if (tensor_size(tensor) > call->buffers[i].capacity)
      return fail(&call->error, "the output '%s' takes %zu bytes, but its buffer has %zu",
                  array->name, tensor_size(tensor), call->buffers[i].capacity);
    if (tensor_size(tensor)) memmove(call->buffers[i].data, tensor->data, tensor_size(tensor));
    array->data = call->buffers[i].data;
  }
  return true;
}

static trestle_status make_call(void *argument) {
  NamedCall *call = argument;
  trestle_runner *runner = call->runner;
  const trestle_model *model = runner->model;
  if ((uintptr_t)call->signature - (uintptr_t)model->signatures >=
      (size_t)model->names.count * sizeof(ModelSignature))
    return job_fail(TRESTLE_BAD_CALL, "the signature is not one of the runner's model");
  if (is_orphaned(runner)) create_runner(runner);
  runner->runner->state = runner->state;
  runner->output_count = 0;
  runner->busy_in = fork_generation();
  // An input may be an output of the call before, and that may borrow a converted input.
  Arena *spare = runner->spare_arena;
  runner->spare_arena = runner->call_arena;
  arena_reset(runner->call_arena = spare);
  returns_collect(runner);
  if (!model_prepare(runner->model, call->signature, &call->error) || !match_inputs(call) ||
      !runner_call(runner->runner, call->signature->function, runner->inputs, runner->outputs,
                   &call->error) ||
      !hand_over_outputs(call))
    return job_fail(TRESTLE_FAILED, "%s: %s", model->path, call->error.message);
  return TRESTLE_OK;
}

trestle_status model_runner_call(trestle_runner *runner, const trestle_signature *signature,
                                 const trestle_tensor *inputs, int input_count,
                                 const trestle_buffer *buffers, const trestle_tensor **outputs) {
  // Set field by field, as zeroing the error's text would show in the time of a small model.
  NamedCall call;
  call.runner = runner;
  call.signature = (ModelSignature *)signature;
  call.arrays = inputs;
  call.array_count = input_count;
  call.buffers = buffers;
  trestle_status status = job_call_limited(runner->model->budget, runner->timeout,
                                           &runner->is_cancelled, make_call, &call);
  if (!is_orphaned(runner)) runner->busy_in = 0;
  runner->output_count = status == TRESTLE_OK ? signature->output_count : 0;
  *outputs = status == TRESTLE_OK ? runner->output_arrays : NULL;
  return status;
}

trestle_status run_named(trestle_runner *runner, const char *name, Arrays inputs,
                         const trestle_signature **signature, const trestle_tensor **outputs) {
  const trestle_model *model = runner->model;
  trestle_status status =
      model_find_signature(model, model->names.count == 1 ? NULL : name, signature);
  if (status != TRESTLE_OK) return status;
  return model_runner_call(runner, *signature, inputs.items, inputs.count, NULL, outputs);
}
