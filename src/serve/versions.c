// A poll loads the versions that the policy wants, moves the labels, and only then retires the
// others. A version that fails to load counts as absent, so the one before it goes on serving. It
// is tried again when its files change, as those of a copy under way do.
#include "serve/versions.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/system.h"
#include "driver/job.h"
#include "formats/saved_model/origin.h"
#include "serve/catalog.h"
#include "serve/log.h"

enum { MAX_ENDED_VERSIONS = 64 }; // That the status still lists.
static const double TICK_SECONDS = 0.05;

static struct {
  Arena *arena, *config_arena; // The first holds the models.
  double polled_at, configured_at;
  Error last_complaint;
  pthread_t thread;
  atomic_bool is_ending;
} keeper;

static int compare_downwards(const void *a, const void *b) {
  return (*(const int64_t *)a < *(const int64_t *)b) - (*(const int64_t *)a > *(const int64_t *)b);
}

Ints versions_on_disk(Arena *arena, const char *base_path) {
  Ints numbers = {0};
  int64_t number;
  FOR_EACH(name, folder_entries(arena, base_path)) {
    if (str_to_int(name, &number) && number >= 0 &&
        path_is_folder(format(arena, "%s/%s", base_path, name.data)))
      vec_push(arena, &numbers, number);
  }
  if (numbers.count)
    qsort(numbers.items, (size_t)numbers.count, sizeof(int64_t), compare_downwards);
  return numbers;
}

static const char *version_folder(Arena *arena, const char *base_path, int64_t number) {
  int64_t own;
  FOR_EACH(name, settings.model ? (Strs){0} : folder_entries(arena, base_path))
    if (str_to_int(name, &own) && own == number)
      return format(arena, "%s/%s", base_path, name.data);
  return settings.model ? settings.model : format(arena, "%s/%lld", base_path, (long long)number);
}

// A SavedModel, or else the one model file that the folder holds.
static const char *model_within(Arena *arena, const char *folder) {
  static const char *const suffixes[] = {".tflite", ".pb", ".pbtxt", ".mlir", ".mlirbc", ".jax"};
  const char *file = NULL;
  FOR_EACH(name, folder_entries(arena, folder)) {
    for (const char *const *part = saved_model_parts; *part; part++)
      if (str_is(name, *part) && !str_starts_with(name, "assets")) return folder;
    for (int i = 0; i < COUNT_OF(suffixes); i++)
      if (str_ends_with(name, suffixes[i]))
        file = file ? folder : format(arena, "%s/%s", folder, name.data);
  }
  return file ? file : folder;
}

static bool add_to_fingerprint(const void *sum, const char *path, bool is_folder) {
  struct stat status;
  if (is_folder || stat(path, &status) != 0) return false;
  int64_t facts[] = {status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  *(uint64_t *)sum += hash_combine(hash_bytes(path, strlen(path)), hash_bytes(facts, sizeof facts));
  return false;
}

static uint64_t fingerprint_of(const char *folder) {
  uint64_t sum = 0;
  any_in_tree(folder, add_to_fingerprint, &sum);
  return sum;
}

static void set_state(Version *version, VersionState state) {
  pthread_mutex_lock(&catalog.lock);
  version->state = state;
  pthread_mutex_unlock(&catalog.lock);
}

static Version *add_version(ServedModel *model, int64_t number) {
  Version *version = calloc(1, sizeof *version), **place = &model->versions;
  if (!version) out_of_memory();
  while (*place && (*place)->number > number) place = &(*place)->next;
  *version = (Version){number, LOADING, .next = *place};
  pthread_mutex_lock(&catalog.lock);
  *place = version;
  pthread_mutex_unlock(&catalog.lock);
  return version;
}

static bool is_worth_retrying(const Version *version, uint64_t fingerprint) {
  return fingerprint != version->fingerprint ||
         (version->failures <= settings.load_retries &&
          clock_seconds() - version->failed_at >= (double)settings.retry_microseconds / 1e6);
}

static bool make_available(Arena *scratch, ServedModel *model, int64_t number) {
  Version *version = version_numbered(model, number);
  if (version && version->servable) {
    set_state(version, AVAILABLE);
    return true;
  }
  const char *folder = version_folder(scratch, model->config->base_path, number);
  uint64_t fingerprint = fingerprint_of(folder);
  if (version && version->failures && !is_worth_retrying(version, fingerprint)) return false;
  if (!version) version = add_version(model, number);
  set_state(version, LOADING);
  const Version *serving = available_version(model);
  double start = clock_seconds();
  Error error;
  Servable *servable = servable_load(model->name, number, model_within(scratch, folder),
                                     serving ? serving->servable : NULL, &error);
  if (servable && fingerprint_of(folder) != fingerprint) {
    servable_free(servable);
    servable = NULL;
    fail(&error, "%s has changed while it was being loaded", folder);
  }
  pthread_mutex_lock(&catalog.lock);
  version->servable = servable;
  version->state = servable ? AVAILABLE : ENDED;
  version->failures = servable                              ? 0
                      : fingerprint == version->fingerprint ? version->failures + 1
                                                            : 1;
  version->fingerprint = fingerprint;
  version->failed_at = clock_seconds();
  if (!servable) version->error = error;
  pthread_mutex_unlock(&catalog.lock);
  count_load(&model->metrics, servable != NULL);
  if (servable)
    log_line("version %lld of '%s' is available, after %.0f ms", (long long)number, model->name,
             1000 * (clock_seconds() - start));
  else
    log_line("version %lld of '%s' does not load: %s", (long long)number, model->name,
             error.message);
  return servable;
}

static bool is_available(const ServedModel *model, int64_t number) {
  const Version *version = version_numbered(model, number);
  return version && version->state == AVAILABLE;
}

// A label stays where it is until its new version is available. Those versions are added to `kept`.
static void move_labels(Arena *scratch, ServedModel *model, Ints *kept) {
  Arena *arena = arena_create(scratch), *old = model->label_arena;
  Labels labels = {0};
  for (size_t i = 0; model->config && i < model->config->n_version_labels; i++) {
    const Ts__ModelConfig__Label *wanted = model->config->version_labels[i];
    Label label = {str_copy(arena, str(wanted->key)), wanted->value};
    bool is_placed = is_available(model, label.version);
    FOR_EACH(present, is_placed ? (Labels){0} : model->labels) {
      if (strcmp(present.name, label.name) != 0 || present.version == label.version) continue;
      is_placed = true;
      label.version = present.version;
      vec_push(scratch, kept, label.version);
    }
    if (is_placed || settings.allows_early_labels) vec_push(arena, &labels, label);
  }
  arena_set_parent(arena, keeper.arena);
  pthread_mutex_lock(&catalog.lock);
  model->labels = labels;
  pthread_mutex_unlock(&catalog.lock);
  model->label_arena = arena;
  arena_destroy(old);
}

static bool is_listed(const Ts__VersionPolicy__Specific *specific, int64_t number) {
  return ints_contain((Ints){specific->versions, (int)specific->n_versions, 0}, number);
}

static void poll_model(Arena *scratch, ServedModel *model) {
  const Ts__ModelConfig *config = model->config;
  const Ts__VersionPolicy *policy = config ? config->model_version_policy : NULL;
  Ints kept = {0}, found = !config          ? NO_INTS
                           : settings.model ? INTS(1)
                                            : versions_on_disk(scratch, config->base_path);
  int64_t most = policy && policy->latest ? max_int(policy->latest->num_versions, 1)
                 : policy && (policy->all || policy->specific) ? INT64_MAX
                                                               : 1;
  FOR_EACH(number, found) {
    if (kept.count < most &&
        (!policy || !policy->specific || is_listed(policy->specific, number)) &&
        make_available(scratch, model, number))
      vec_push(scratch, &kept, number);
  }
  // With nothing to take its place, the last one stays, unless all have been taken away.
  bool wants_none = !config || (!found.count && path_is_folder(config->base_path)) ||
                    (policy && policy->specific && !policy->specific->n_versions);
  if (!kept.count && !wants_none && available_version(model))
    vec_push(scratch, &kept, available_version(model)->number);
  move_labels(scratch, model, &kept);
  for (Version *version = model->versions; version; version = version->next)
    if (version->state == AVAILABLE && !ints_contain(kept, version->number))
      set_state(version, UNLOADING);
}

static void free_retired_versions(ServedModel *model) {
  int ended = 0;
  for (Version **place = &model->versions, *version; (version = *place);) {
    if (version->state == UNLOADING && !version->servable->users) {
      servable_free(version->servable);
      version->servable = NULL;
      set_state(version, ENDED);
      log_line("version %lld of '%s' is unloaded", (long long)version->number, model->name);
    }
    if (version->state != ENDED || ++ended <= MAX_ENDED_VERSIONS) {
      place = &version->next;
      continue;
    }
    pthread_mutex_lock(&catalog.lock);
    *place = version->next;
    pthread_mutex_unlock(&catalog.lock);
    free(version);
  }
}

static bool keeps_base_paths(const Ts__ServerConfig__List *list, Error *error) {
  for (size_t i = 0; i < list->n_config; i++) {
    const ServedModel *model = model_named(str(list->config[i]->name));
    if (model && model->config && strcmp(model->config->base_path, list->config[i]->base_path) != 0)
      return fail(error, "the base_path of '%s' cannot change while it is served", model->name);
  }
  return true;
}

// If the configuration is not valid, the old one stays.
static bool configure(Arena *scratch) {
  Arena *arena = arena_create(scratch);
  Error error;
  const Ts__ServerConfig__List *list = read_model_configs(arena, &error);
  if (!list || !keeps_base_paths(list, &error)) {
    if (strcmp(error.message, keeper.last_complaint.message) != 0) log_line("%s", error.message);
    keeper.last_complaint = error;
    return false;
  }
  *keeper.last_complaint.message = '\0';
  ServedModel *models = catalog.models;
  for (size_t i = 0; i < list->n_config; i++) {
    if (model_named(str(list->config[i]->name))) continue;
    ServedModel *model = NEW(keeper.arena, ServedModel);
    model->name = str_copy(keeper.arena, str(list->config[i]->name));
    model->next = models;
    models = model;
  }
  pthread_mutex_lock(&catalog.lock);
  catalog.models = models;
  for (ServedModel *model = models; model; model = model->next) model->config = NULL;
  for (size_t i = 0; i < list->n_config; i++)
    model_named(str(list->config[i]->name))->config = list->config[i];
  pthread_mutex_unlock(&catalog.lock);
  arena_destroy(keeper.config_arena);
  arena_set_parent(keeper.config_arena = arena, keeper.arena);
  return true;
}

static bool is_due(double *last, double interval) {
  if (*last > 0 && (interval <= 0 || clock_seconds() - *last < interval)) return false;
  *last = clock_seconds();
  return true;
}

static trestle_status tick(void *argument) {
  Arena **scratch = argument;
  if (!keeper.arena) keeper.arena = arena_create(NULL);
  *scratch = arena_create(NULL);
  bool is_configured =
      is_due(&keeper.configured_at, settings.config_poll_seconds) && configure(*scratch);
  bool polls =
      is_due(&keeper.polled_at, settings.model ? 0 : settings.poll_seconds) || is_configured;
  for (ServedModel *model = catalog.models; model; model = model->next) {
    if (polls && !catalog.is_stopping) poll_model(*scratch, model);
    free_retired_versions(model);
  }
  return TRESTLE_OK;
}

static void run_tick(void) {
  Arena *scratch = NULL;
  if (job_call(tick, (void *)&scratch) != TRESTLE_OK) log_line("%s", trestle_error());
  arena_destroy(scratch);
}

static void *keep_versions(void *argument UNUSED) {
  while (!keeper.is_ending) {
    nanosleep(&(struct timespec){0, (long)(TICK_SECONDS * 1e9)}, NULL);
    run_tick();
  }
  return NULL;
}

bool versions_start(void) {
  run_tick();
  if (!keeper.config_arena || (settings.model && !is_ready(str("")))) return false;
  for (const ServedModel *model = catalog.models; model; model = model->next)
    if (!model->versions)
      log_line("%s has no version of '%s' yet", model->config->base_path, model->name);
  return !start_thread(&keeper.thread, keep_versions, NULL);
}

void versions_stop(void) {
  keeper.is_ending = true;
  pthread_join(keeper.thread, NULL);
  for (ServedModel *model = catalog.models; model; model = model->next)
    for (Version *version = model->versions; version; version = version->next)
      if (version->servable) servable_free(version->servable);
}
