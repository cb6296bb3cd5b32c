#include "serve/servable.h"

#include <math.h>

#include "base/file.h"
#include "base/system.h"
#include "driver/job.h"
#include "driver/model.h"
#include "formats/saved_model/origin.h"
#include "formats/signature.h"
#include "serve/codecs.h"
#include "serve/inference.h"
#include "serve/log.h"
#include "wire/crc32c.h"
#include "wire/tensor_proto.h"

enum { MAX_WARMUP_REQUESTS = 1000 };

const char *without_model_path(const Servable *servable, const char *message) {
  Str rest = str(message);
  return servable && str_consume(&rest, servable->model->path) && str_consume(&rest, ": ")
             ? rest.data
             : message;
}

const ServedSignature *servable_signature(const Servable *servable, Str name) {
  const ServedSignature *all = servable->signatures.items;
  for (int i = 0; i < servable->signatures.count; i++)
    if (str_equal(name.size ? name : str(DEFAULT_SIGNATURE), str(all[i].view->name)))
      return &all[i];
  // Formats with one entry point have no signature of that name.
  bool is_default = !name.size || str_is(name, DEFAULT_SIGNATURE);
  return is_default && !servable->model->origin && servable->signatures.count == 1 ? all : NULL;
}

static Tf__TensorInfoEntry **describe_ports(Arena *arena, const trestle_tensor *ports, int count) {
  Tf__TensorInfoEntry **entries = NEW_ARRAY(arena, Tf__TensorInfoEntry *, count);
  for (int i = 0; i < count; i++) {
    Tf__TensorInfo *info = PROTO_NEW(arena, tf__tensor_info);
    info->name = (char *)ports[i].name;
    info->dtype = (Tf__DataType)ports[i].dtype;
    info->tensor_shape =
        dims_to_proto(arena, (Ints){(int64_t *)ports[i].dims, (int)max_int(ports[i].rank, 0), 0});
    info->tensor_shape->unknown_rank = ports[i].rank < 0;
    entries[i] = PROTO_NEW(arena, tf__tensor_info_entry);
    entries[i]->key = info->name;
    entries[i]->value = info;
  }
  return entries;
}

static Tf__SignatureEntry *describe_signature(Arena *arena, const trestle_signature *view) {
  Tf__Signature *signature = PROTO_NEW(arena, tf__signature);
  signature->inputs = describe_ports(arena, view->inputs, view->input_count);
  signature->n_inputs = (size_t)view->input_count;
  signature->outputs = describe_ports(arena, view->outputs, view->output_count);
  signature->n_outputs = (size_t)view->output_count;
  signature->method_name = "tensorflow/serving/predict";
  Tf__SignatureEntry *entry = PROTO_NEW(arena, tf__signature_entry);
  entry->key = (char *)view->name;
  entry->value = signature;
  return entry;
}

static void add_signatures(Servable *servable) {
  Arena *arena = servable->arena;
  trestle_model *model = servable->model;
  Vec(Tf__SignatureEntry *) definitions = {0};
  StrMap by_name = {{.arena = arena}};
  FOR_EACH(bytes, model->origin ? model->origin->signatures : (Strs){0}) {
    Tf__SignatureEntry *entry =
        proto_unpack(arena, &tf__signature_entry__descriptor, bytes, &(Error){0});
    if (!entry || !entry->value) continue;
    vec_push(arena, &definitions, entry);
    strmap_put(&by_name, str(entry->key), entry);
  }
  for (ModelSignature *at = model->signatures; at < model->signatures + model->names.count; at++) {
    ServedSignature signature = {&at->view, strmap_get(&by_name, str(at->view.name)), NULL,
                                 at->has_independent_rows};
    if (!signature.definition) {
      signature.definition = describe_signature(arena, &at->view);
      vec_push(arena, &definitions, signature.definition);
    }
    Error error;
    if (!model_prepare(model, at, &error)) signature.fault = str_copy(arena, str(error.message));
    if (settings.batches && !signature.fault && !signature.can_be_batched)
      log_line("%s: signature '%s' is not batched: %s%s", model->path, at->view.name,
               at->mixer ? "rows may be mixed by " : "not all its inputs and outputs have a batch",
               at->mixer ? at->mixer : "");
    vec_push(arena, &servable->signatures, signature);
  }
  ts__signatures__init(&servable->definitions);
  servable->definitions.signature_def = definitions.items;
  servable->definitions.n_signature_def = (size_t)definitions.count;
}

static bool check_signatures(const Servable *servable, const Servable *predecessor, Error *error) {
  bool has_sound_one = false;
  FOR_EACH(signature, servable->signatures) {
    has_sound_one |= !signature.fault;
    if (!signature.fault) continue;
    const char *name = signature.view->name;
    const ServedSignature *before = predecessor ? servable_signature(predecessor, str(name)) : NULL;
    fail(error, "%s: signature '%s': %s", servable->model->path, name, signature.fault);
    if ((before && !before->fault) || !strcmp(name, DEFAULT_SIGNATURE)) return false;
    log_line("%s", error->message);
  }
  if (!servable->signatures.count) fail(error, "%s: it has no signature", servable->model->path);
  return has_sound_one;
}

static bool has_checksum(Str *rest, Str covered) {
  Str stored;
  Crc crc = {0};
  crc_add(&crc, covered);
  return bytes_read(rest, 4, &stored) &&
         crc_matches(crc, (uint32_t)load_int(DT_U32, stored.data, 0));
}

// A TFRecord is its length and its data, each followed by a checksum.
static bool read_record(Str *rest, Str *record) {
  Str length;
  return bytes_read(rest, 8, &length) && has_checksum(rest, length) &&
         bytes_read(rest, (uint64_t)load_int(DT_U64, length.data, 0), record) &&
         has_checksum(rest, *record);
}

// A PredictionLog has a field for each method, which starts with the request.
static bool warm_up_with(Servable *servable, Str log, Error *error) {
  static const uint32_t fields[INFERENCE_METHODS] = {6, 2, 3, 4};
  for (int method = 0; method < INFERENCE_METHODS; method++) {
    Str entry, request;
    if (!proto_find(log, fields[method], &entry, error) || !proto_find(entry, 1, &request, error))
      return false;
    if (!request.size) continue;
    Exchange *exchange = exchange_create(&grpc_codec);
    if (!exchange) out_of_memory();
    exchange->method = (Method)method;
    exchange->servable = servable;
    exchange->deadline = INFINITY;
    exchange_append(exchange, request);
    bool succeeded = exchange_step(exchange, grpc_codec.decode) && run_tasks(exchange, 0);
    *error = exchange->error;
    exchange_free(exchange);
    return succeeded;
  }
  return fail(error, "it is not one of predict, classify, regress and multi-inference");
}

static bool warm_up(Servable *servable, Arena *scratch, Error *error) {
  const char *path =
      format(scratch, "%s/assets.extra/tf_serving_warmup_requests", servable->model->path);
  Str rest, record;
  if (!settings.warms_up || !path_exists(path)) return true;
  if (!regular_file_read(scratch, path, &rest, error)) return false;
  for (int count = 1; rest.size; count++) {
    if (count > MAX_WARMUP_REQUESTS)
      return fail(error, "%s has more than %d requests", path, MAX_WARMUP_REQUESTS);
    if (!read_record(&rest, &record)) return fail(error, "%s is truncated or damaged", path);
    if (!warm_up_with(servable, record, error))
      return fail_within(error, "%s: request %d", path, count);
  }
  return true;
}

typedef struct {
  Servable prototype;
  const Servable *predecessor;
  Servable *servable;
  Error *error;
} Loading;

static trestle_status finish_loading(void *argument) {
  Loading *loading = argument;
  Arena *arena = loading->prototype.arena = arena_create(NULL), *scratch = arena_create(arena);
  Servable *servable = arena_copy(arena, &loading->prototype, sizeof *servable);
  servable->model_name = str_copy(arena, str(servable->model_name));
  servable->runners = NEW_ARRAY(arena, trestle_runner *, settings.workers);
  loading->servable = servable;
  add_signatures(servable);
  bool is_ready = check_signatures(servable, loading->predecessor, loading->error) &&
                  warm_up(servable, scratch, loading->error);
  arena_destroy(scratch);
  return is_ready ? TRESTLE_OK : job_error(loading->error);
}

Servable *servable_load(const char *model_name, int64_t version, const char *path,
                        const Servable *predecessor, Error *error) {
  Loading loading = {{.model_name = model_name, .version = version}, predecessor, NULL, error};
  trestle_status status = trestle_model_load(path, settings.options, &loading.prototype.model);
  if (status == TRESTLE_OK)
    status = job_call_limited(loading.prototype.model->budget, 0, NULL, finish_loading, &loading);
  if (status == TRESTLE_OK) return loading.servable;
  job_take_error(error);
  servable_free(loading.servable ? loading.servable : &loading.prototype);
  return NULL;
}

void servable_free(Servable *servable) {
  for (int i = 0; servable->runners && i < settings.workers; i++)
    trestle_runner_free(servable->runners[i]);
  trestle_model_free(servable->model);
  arena_destroy(servable->arena);
  return_free_memory();
}
