#include "serve/catalog.h"

#include "base/utf8.h"
#include "wire/proto.h"

Catalog catalog = {.lock = PTHREAD_MUTEX_INITIALIZER};

ServedModel *model_named(Str name) {
  ServedModel *model = catalog.models;
  while (model && !str_is(name, model->name)) model = model->next;
  return model;
}

Version *version_numbered(const ServedModel *model, int64_t number) {
  Version *version = model->versions;
  while (version && version->number != number) version = version->next;
  return version;
}

Version *available_version(const ServedModel *model) {
  Version *version = model->versions;
  while (version && version->state != AVAILABLE) version = version->next;
  return version;
}

static bool refuse_as_absent(Exchange *exchange, int64_t number) {
  Str name = exchange->choice.name;
  if (number == LATEST_VERSION)
    return refuse(exchange, CODE_NOT_FOUND, "Servable not found for request: Latest(%.*s)",
                  STR_ARG(name));
  return refuse(exchange, CODE_NOT_FOUND, "Servable not found for request: Specific(%.*s, %lld)",
                STR_ARG(name), (long long)number);
}

static bool choose_servable(Exchange *exchange) {
  ModelChoice choice = exchange->choice;
  ServedModel *model = exchange->model = model_named(choice.name);
  if (choice.label.size) {
    choice.version = LATEST_VERSION;
    FOR_EACH(label, model ? model->labels : (Labels){0})
      if (str_is(choice.label, label.name)) choice.version = label.version;
    if (choice.version == LATEST_VERSION)
      return INVALID(exchange, "Unrecognized servable version label: %.*s", STR_ARG(choice.label));
  }
  const Version *version = !model ? NULL
                           : choice.version == LATEST_VERSION
                               ? available_version(model)
                               : version_numbered(model, choice.version);
  if (!version || version->state != AVAILABLE) return refuse_as_absent(exchange, choice.version);
  exchange->servable = version->servable;
  exchange->servable->users++;
  return true;
}

bool find_servable(Exchange *exchange) {
  if (exchange->servable) return true;
  if (!exchange->choice.name.size) return INVALID(exchange, "Missing ModelSpec name");
  pthread_mutex_lock(&catalog.lock);
  bool is_found = choose_servable(exchange);
  pthread_mutex_unlock(&catalog.lock);
  return is_found;
}

static void unlock_catalog(void *object UNUSED) { pthread_mutex_unlock(&catalog.lock); }

const Ts__StatusResponse *model_status(Exchange *exchange) {
  Arena *arena = exchange->arena, *locked = arena_create(arena);
  ModelChoice choice = exchange->choice;
  Vec(Ts__VersionStatus *) list = {0};
  if (!choice.name.size) return INVALID(exchange, "Missing ModelSpec name"), NULL;
  pthread_mutex_lock(&catalog.lock);
  arena_defer(locked, unlock_catalog, NULL);
  const ServedModel *model = model_named(choice.name);
  for (const Version *version = model ? model->versions : NULL; version; version = version->next) {
    if (choice.version != LATEST_VERSION && choice.version != version->number) continue;
    Ts__VersionStatus *entry = PROTO_NEW(arena, ts__version_status);
    entry->version = version->number;
    entry->state = (int32_t)version->state;
    entry->status = PROTO_NEW(arena, ts__version_status__status);
    if (version->failures) {
      entry->status->error_code = CODE_INVALID_ARGUMENT;
      entry->status->error_message = valid_utf8(arena, str(version->error.message));
    }
    vec_push(arena, &list, entry);
  }
  arena_destroy(locked);
  if (!list.count && choice.version == LATEST_VERSION)
    refuse(exchange, CODE_NOT_FOUND, "Could not find any versions of model %.*s",
           STR_ARG(choice.name));
  if (!list.count)
    return refuse(exchange, CODE_NOT_FOUND, "Could not find version %lld of model %.*s",
                  (long long)choice.version, STR_ARG(choice.name)),
           NULL;
  Ts__StatusResponse *response = PROTO_NEW(arena, ts__status_response);
  response->model_version_status = list.items;
  response->n_model_version_status = (size_t)list.count;
  return response;
}

bool is_ready(Str name) {
  bool ready = !catalog.is_stopping;
  pthread_mutex_lock(&catalog.lock);
  for (const ServedModel *model = catalog.models; model; model = model->next)
    if (name.size ? str_is(name, model->name) : model->config != NULL)
      ready &= available_version(model) != NULL;
  pthread_mutex_unlock(&catalog.lock);
  return ready;
}
