// Compiles an interpreter's file, and again when an input gets a shape that the file does not
// allow.
//
// The first such shape is taken as it is, since most programs resize once. After that, a dimension
// that changes is left open, so there are few compilations however many shapes follow.
#include "api/lite/interpreter.h"
#include "driver/job.h"
#include "driver/model.h"
#include "driver/runner.h"
#include "ir/verify.h"
#include "runtime/state.h"

// Returns whether `taken` has changed.
static bool widen(TfliteView *view, Shape *taken, Shape wanted, bool opens) {
  if (taken->rank != wanted.rank) {
    view->shapes = OTHER_RANKS;
    *taken = wanted;
    return true;
  }
  bool has_changed = false;
  for (int axis = 0; axis < wanted.rank; axis++) {
    if (dims_compatible(taken->dims[axis], wanted.dims[axis])) continue;
    taken->dims[axis] = opens ? DYNAMIC : wanted.dims[axis];
    has_changed = true;
  }
  if (has_changed && view->shapes == FILE_SHAPES) view->shapes = OTHER_DIMENSIONS;
  return has_changed;
}

static Resource *current_resource(const trestle_model *model, const char *name) {
  const Resource *initial = strmap_get(&model->resources, str(name));
  return initial ? model->program->default_state->resources.items[initial->index] : NULL;
}

static void carry_variables(const trestle_model *from, const trestle_model *to) {
  FOR_EACH(old, from->program->default_state->resources) {
    Resource *new = old->has_value ? current_resource(to, old->name) : NULL;
    if (new) variable_store(new, &old->value.tensor);
  }
}

static void link_variable_tensors(LiteInterpreter *interpreter) {
  FOR_EACH(state, interpreter->view.states) {
    LiteSubgraph *subgraph = &interpreter->subgraphs.items[state.subgraph];
    TfLiteTensor *tensor = &subgraph->tensors.items[state.tensor];
    Resource *variable = current_resource(interpreter->model, state.variable);
    if (!variable || !variable->initial->dtype || subgraph->entry < 0 ||
        tensor->allocation_type != kTfLiteArenaRwPersistent)
      continue;
    lite_allocate_tensor(tensor);
    void *mirrored = arena_copy(interpreter->model->arena, tensor->data.raw, tensor->bytes);
    vec_push(interpreter->arena, &subgraph->variables, (LiteVariable){tensor, variable, mirrored});
  }
}

static trestle_status build_model(LiteInterpreter *interpreter, Arena *arena,
                                  trestle_model **model) {
  const LiteFile *file = interpreter->file;
  Context *context = job_context(arena_create(arena), file->path);
  Error error;
  interpreter->view.states.count = 0;
  Op *module = read_tflite_view(interpreter->scratch, context, file->path, file->content,
                                &interpreter->view, &error);
  if (!module) return job_fail(TRESTLE_FAILED, "%s: %s", file->path, error.message);
  if (!verify(module)) return TRESTLE_FAILED;
  const char *pipeline =
      interpreter->threads > 1 ? "trestle-run-tflite, exec-overlap" : "trestle-run-tflite";
  trestle_options options = {.threads = interpreter->threads};
  return model_build(arena, module, file->path, pipeline, &options, model);
}

trestle_status lite_compile(LiteSubgraph *subgraph) {
  LiteInterpreter *interpreter = subgraph->interpreter;
  TfliteView *view = &interpreter->view;
  bool opens = view->shapes != FILE_SHAPES;
  Shape *taken = view->entries.items[subgraph->entry].inputs;
  for (int i = 0; i < subgraph->inputs.count; i++)
    interpreter->is_compiled &= !widen(
        view, &taken[i], lite_shape(&subgraph->tensors.items[subgraph->inputs.items[i]]), opens);
  if (interpreter->is_compiled) return TRESTLE_OK;

  Arena *arena = arena_create(interpreter->scratch);
  trestle_model *model, *old = interpreter->model;
  trestle_runner *runner;
  trestle_status status = build_model(interpreter, arena, &model);
  if (status == TRESTLE_OK) status = runner_in_arena(arena, model, &runner);
  if (status != TRESTLE_OK) return status;
  if (old) carry_variables(old, model);
  arena_set_parent(arena, interpreter->arena);
  interpreter->model = model;
  interpreter->runner = runner;
  for (int i = 0; i < interpreter->subgraphs.count; i++)
    interpreter->subgraphs.items[i].variables.count = 0;
  if (old) arena_destroy(old->arena);
  link_variable_tensors(interpreter);
  interpreter->is_compiled = true;
  return TRESTLE_OK;
}
