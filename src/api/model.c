// Loading models, and asking for their signatures.
#include "driver/model.h"

#include "driver/job.h"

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
  return model_load(loading->arena, loading->path, loading->content, loading->options,
                    &loading->model);
}

static trestle_status finish_loading(Loading loading, trestle_model **model) {
  trestle_status status = job_run(loading.options, load, &loading);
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

trestle_status trestle_model_find_signature(const trestle_model *model, const char *name,
                                            const trestle_signature **signature) {
  return model_find_signature(model, name, signature);
}
