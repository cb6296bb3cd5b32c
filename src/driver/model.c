#include "driver/model.h"

#include <limits.h>

#include "base/fork.h"
#include "convert/exec_to_program/compile.h"
#include "driver/carry.h"
#include "driver/job.h"
#include "driver/printing.h"
#include "driver/signature_faults.h"
#include "driver/source.h"
#include "driver/variables.h"
#include "formats/saved_model/origin.h"
#include "formats/signature.h"
#include "ir/verify.h"
#include "passes/exec/independent_rows.h"
#include "rewrite/pipeline.h"
#include "runtime/code.h"
#include "runtime/pjrt/client.h"

trestle_tensor describe_array(Arena *arena, const char *name, Type type) {
  return (trestle_tensor){
      str_copy(arena, str(name)), (trestle_dtype)storage_dtype(type_element(type)),
      type_is_shaped(type) ? type->rank : 0, ints_copy(arena, type->dims).items, NULL};
}

static const trestle_tensor *describe_ports(Arena *arena, Ports ports) {
  trestle_tensor *tensors = NEW_ARRAY(arena, trestle_tensor, ports.count);
  for (int i = 0; i < ports.count; i++)
    tensors[i] = describe_array(arena, ports.items[i].name, ports.items[i].type);
  return tensors;
}

static void destroy_mutex(void *mutex) { pthread_mutex_destroy(mutex); }

// The model has yet to be started.
static trestle_model *compile_model(Arena *arena, Op *module, const char *path,
                                    const trestle_options *options) {
  Arena *scratch = module->context->arena;
  trestle_model *model = NEW(arena, trestle_model);
  *model = (trestle_model){
      .arena = arena, .path = str_copy(arena, str(path)), .timeout = options->timeout};
  // The arena's own memory is charged to the budget, and so keeps it.
  model->budget = limits_current() ? limits_current()->budget : NULL;
  pthread_mutex_init(&model->preparing, NULL);
  arena_defer(arena, destroy_mutex, &model->preparing);
  Signatures signatures = module_signatures(scratch, module);
  Ops funcs = {0};
  FOR_EACH(signature, signatures) vec_push(scratch, &funcs, signature.func);
  Function **functions = NEW_ARRAY(scratch, Function *, funcs.count);
  model->program = compile_module(arena, module, funcs, functions);
  model->signatures = NEW_ARRAY(arena, ModelSignature, signatures.count);
  FOR_EACH(signature, signatures) {
    ModelSignature *entry = &model->signatures[model->names.count];
    entry->function = functions[model->names.count];
    entry->has_independent_rows = op_has_attr(signature.func, INDEPENDENT_ROWS);
    if (op_has_attr(signature.func, MIXES_ROWS))
      entry->mixer = str_copy(arena, op_string(signature.func, MIXES_ROWS));
    entry->view = (trestle_signature){
        str_copy(arena, str(signature.name)), signature.inputs.count, signature.outputs.count,
        describe_ports(arena, signature.inputs), describe_ports(arena, signature.outputs)};
    vec_push(arena, &model->names, str(entry->view.name));
  }
  return model;
}

static trestle_status start_model(trestle_model *model, const trestle_options *options,
                                  bool prints) {
  Error error;
  ProgramOptions program = {.threads = (int)min_int(options->threads, INT_MAX),
                            .uses_bf16 = options->precision && !strcmp(options->precision, "bf16"),
                            .uses_mpi = options->mpi,
                            .print = prints ? print_for_model : NULL,
                            .shared = options->shared};
  if (options->pjrt_options.count && !options->pjrt)
    return job_fail(TRESTLE_BAD_CALL, "--pjrt-option needs --pjrt");
  if (options->pjrt)
    program.client = client_open(model->arena, options->pjrt, options->pjrt_options, &error);
  if ((!options->pjrt || program.client) && program_start(model->program, program, &error))
    return TRESTLE_OK;
  return job_fail(TRESTLE_FAILED, "%s: %s", model->path, error.message);
}

trestle_status model_from_module(Op *module, const char *path, const char *pipeline,
                                 const trestle_options *options, trestle_model **result) {
  if (!run_passes(module, pipeline) || !verify(module)) return TRESTLE_FAILED;
  *result = compile_model(module->context->arena, module, path, options);
  return start_model(*result, options, false);
}

trestle_status model_build(Arena *arena, Op *module, const char *path, const char *pipeline,
                           const trestle_options *options, trestle_model **model) {
  Arena *ir = module->context->arena;
  ModelVariables variables = declare_variables(arena, module, keeps_variables(options));
  if (!run_passes(module, pipeline) || !verify(module)) {
    arena_destroy(ir);
    return TRESTLE_FAILED;
  }
  *model = compile_model(arena, module, path, options);
  (*model)->variables = variables;
  program_take_constants((*model)->program, ir);
  trestle_status status = start_model(*model, options, true);
  if (status == TRESTLE_OK) find_variables(*model);
  return status;
}

// The model is set once all but its start has succeeded.
static trestle_status load_together(Arena *arena, const char *path, Str content,
                                    const trestle_options *options, trestle_model **model) {
  Arena *ir = arena_create(arena);
  bool is_file = !content.data;
  if (content.size && !maps_files(options))
    content.data = memcpy(arena_alloc_data(ir, content.size), content.data, content.size);
  SavedModelOrigin *origin = NEW(arena, SavedModelOrigin);
  origin->arena = arena;
  Op *module;
  trestle_status status = load_source_content(job_context(ir, path), path, &content, options,
                                              is_file ? origin : NULL, &module);
  if (status == TRESTLE_OK) status = mark_carried(module, options->carries, path);
  if (status != TRESTLE_OK) {
    arena_destroy(ir);
    return status;
  }
  status = model_build(arena, module, path, pipeline_for_running(arena, options), options, model);
  if (status == TRESTLE_OK && origin->folder) (*model)->origin = origin;
  return status;
}

// They come after the others, and have neither inputs nor outputs.
static void add_refused(trestle_model *model, SignatureFaults faults) {
  Arena *arena = model->arena;
  ModelSignature *all = NEW_ARRAY(arena, ModelSignature, model->names.count + faults.count);
  memcpy(all, model->signatures, model->names.count * sizeof *all);
  model->signatures = all;
  FOR_EACH(fault, faults) {
    ModelSignature *entry = &all[model->names.count];
    entry->view.name = fault.name.data;
    entry->function = NEW(arena, Function);
    entry->function->refusal = fault.reason;
    vec_push(arena, &model->names, fault.name);
  }
}

// If a SavedModel does not load whole, the signatures that are sound still do.
trestle_status model_load(Arena *arena, const char *path, Str content,
                          const trestle_options *options, trestle_model **model) {
  *model = NULL;
  trestle_status status = load_together(arena, path, content, options, model);
  if (status != TRESTLE_FAILED || *model || content.data || options->signatures.count ||
      model_parts(arena, path).count < 2)
    return status;
  Error error;
  job_take_error(&error);
  trestle_options sound = *options;
  SignatureFaults faults = sort_signatures(arena, path, options, &sound.signatures);
  if (!faults.count || !sound.signatures.count) return job_error(&error);
  status = load_together(arena, path, content, &sound, model);
  if (status == TRESTLE_OK) add_refused(*model, faults);
  return status;
}

typedef struct {
  const trestle_model *model;
  const char *name;
  Arena *arena;
  int position;
} Search;

static trestle_status find_signature(void *argument) {
  Search *search = argument;
  Error error;
  search->arena = arena_create(NULL);
  search->position =
      signature_position(search->arena, search->model->names, str(search->name), &error);
  if (search->position >= 0) return TRESTLE_OK;
  return job_fail(TRESTLE_FAILED, "%s: %s", search->model->path, error.message);
}

trestle_status model_find_signature(const trestle_model *model, const char *name,
                                    const trestle_signature **signature) {
  Search search = {model, name ? name : "", NULL, -1};
  trestle_status status = job_call(find_signature, &search);
  arena_destroy(search.arena);
  *signature = search.position < 0 ? NULL : &model->signatures[search.position].view;
  return status;
}

void model_while_preparing(trestle_model *model, void (*prepare)(void *), void *argument) {
  fork_hold(HOLD_TO_THE_END);
  pthread_mutex_lock(&model->preparing);
  bool had_memory = !model->is_half_prepared && call_guarded(prepare, argument);
  model->is_half_prepared = !had_memory;
  pthread_mutex_unlock(&model->preparing);
  fork_release(HOLD_TO_THE_END);
  if (!had_memory) out_of_memory();
}

typedef struct {
  Program *program;
  ModelSignature *signature;
  Error *error;
  bool succeeded;
} Preparation;

static void prepare_signature(void *argument) {
  Preparation *task = argument;
  task->succeeded = task->signature->is_prepared ||
                    program_prepare(task->program, task->signature->function, task->error);
  task->signature->is_prepared = task->succeeded;
}

bool model_prepare(trestle_model *model, ModelSignature *signature, Error *error) {
  Preparation task = {model->program, signature, error, signature->is_prepared};
  if (!task.succeeded) model_while_preparing(model, prepare_signature, &task);
  return task.succeeded;
}
