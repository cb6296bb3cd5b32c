#include "api/model.h"

#include "api/source.h"
#include "api/status.h"
#include "formats/signature.h"
#include "ir/verify.h"
#include "rewrite/pipeline.h"

enum { MAX_THREADS = 1024 };

static const trestle_tensor *describe_ports(Arena *arena, Ports ports) {
  trestle_tensor *tensors = NEW_ARRAY(arena, trestle_tensor, ports.count);
  for (int i = 0; i < ports.count; i++) {
    Type type = ports.items[i].type;
    tensors[i] =
        (trestle_tensor){ports.items[i].name, (trestle_dtype)storage_dtype(type_element(type)),
                         type_is_shaped(type) ? type->rank : 0, type->dims.items, NULL};
  }
  return tensors;
}

static void destroy_mutex(void *mutex) { pthread_mutex_destroy(mutex); }

trestle_status model_from_module(Op *module, const char *path, const char *pipeline,
                                 const trestle_options *options, trestle_model **result) {
  if (!run_passes(module, pipeline) || !verify(module)) return TRESTLE_FAILED;
  Arena *arena = module->context->arena;
  trestle_model *model = NEW(arena, trestle_model);
  *model = (trestle_model){
      .arena = arena, .path = str_copy(arena, str(path)), .timeout = options->timeout};
  // The arena's own memory is charged to the budget, and so keeps it.
  model->budget = limits_current() ? limits_current()->budget : NULL;
  pthread_mutex_init(&model->preparing, NULL);
  arena_defer(arena, destroy_mutex, &model->preparing);
  Signatures signatures = module_signatures(arena, module);
  model->signatures = NEW_ARRAY(arena, ModelSignature, signatures.count);
  FOR_EACH(signature, signatures) {
    ModelSignature *entry = &model->signatures[model->names.count];
    entry->func = signature.func;
    entry->view = (trestle_signature){
        signature.name, signature.inputs.count, signature.outputs.count,
        describe_ports(arena, signature.inputs), describe_ports(arena, signature.outputs)};
    vec_push(arena, &model->names, str(signature.name));
  }
  Error error;
  ProgramOptions program = {.threads = (int)min_int(options->threads, MAX_THREADS),
                            .uses_bf16 = options->precision && !strcmp(options->precision, "bf16"),
                            .uses_mpi = options->mpi,
                            .pjrt_plugin = options->pjrt};
  model->program = program_create(module, program, &error);
  if (!model->program) return api_fail(TRESTLE_FAILED, "%s: %s", path, error.message);
  *result = model;
  return TRESTLE_OK;
}

typedef struct {
  const char *path;
  Str content;
  const trestle_options *options;
  Arena *arena;
  trestle_model *model;
} Loading;

static trestle_status load(void *argument) {
  Loading *loading = argument;
  trestle_status status = options_for(FOR_LOADING, &loading->options);
  if (status != TRESTLE_OK) return status;
  loading->arena = arena_create(NULL);
  Op *module;
  Context *context = api_context(loading->arena, loading->path);
  Str content = loading->content;
  bool is_borrowed = content.data && maps_files(loading->options);
  if (content.size && !is_borrowed)
    content.data =
        memcpy(arena_alloc_data(loading->arena, content.size), content.data, content.size);
  status = load_source_content(context, loading->path, &content, loading->options, &module);
  if (status != TRESTLE_OK) return status;
  status = model_from_module(module, loading->path, pipeline_for_running(loading->options),
                             loading->options, &loading->model);
  if (status == TRESTLE_OK && !is_borrowed)
    program_take_weights(loading->model->program, module, content);
  return status;
}

static trestle_status finish_loading(Loading loading, trestle_model **model) {
  trestle_status status = api_job(loading.options, load, &loading);
  if (status != TRESTLE_OK) arena_destroy(loading.arena);
  *model = status == TRESTLE_OK ? loading.model : NULL;
  return status;
}

trestle_status trestle_model_load(const char *path, const trestle_options *options,
                                  trestle_model **model) {
  return finish_loading((Loading){.path = path, .options = options}, model);
}

trestle_status trestle_model_load_memory(const void *content, size_t size,
                                         const trestle_options *options, trestle_model **model) {
  Str bytes = size ? (Str){content, size} : str("");
  return finish_loading((Loading){.path = "<memory>", .content = bytes, .options = options}, model);
}

void trestle_model_free(trestle_model *model) {
  if (model && program_can_be_freed(model->program)) arena_destroy(model->arena);
}

int trestle_model_signature_count(const trestle_model *model) { return model->names.count; }

const trestle_signature *trestle_model_signature(const trestle_model *model, int index) {
  return index >= 0 && index < model->names.count ? &model->signatures[index].view : NULL;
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
  return api_fail(TRESTLE_FAILED, "%s: %s", search->model->path, error.message);
}

trestle_status trestle_model_find_signature(const trestle_model *model, const char *name,
                                            const trestle_signature **signature) {
  Search search = {model, name ? name : "", NULL, -1};
  trestle_status status = api_call(find_signature, &search);
  arena_destroy(search.arena);
  *signature = trestle_model_signature(model, search.position);
  return status;
}
