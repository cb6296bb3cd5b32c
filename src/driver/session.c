#include "driver/session.h"

#include "base/system.h"
#include "dialects/tf/ids.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "driver/job.h"
#include "driver/model.h"
#include "driver/outputs.h"
#include "driver/runner.h"
#include "formats/graphdef/importer.h"
#include "formats/saved_model/anonymous_tables.h"
#include "formats/signature.h"
#include "rewrite/pipeline.h"
#include "runtime/state.h"

// A variable that a model takes for a constant. It holds on to the value, so any write to the
// variable goes to other memory.
typedef struct {
  const Resource *variable;
  Slot value;
} FrozenValue;

typedef struct IdleRunner {
  trestle_runner *runner;
  struct Subgraph *owner;
  struct IdleRunner *next;
} IdleRunner;

// The model for one set of feeds, fetches and targets.
typedef struct Subgraph {
  Session *session;
  trestle_model *model;
  Vec(FrozenValue) frozen;
  IdleRunner *idle;
  struct Subgraph *next; // For the same set, and feeds of other shapes.
} Subgraph;

struct Session {
  Arena *arena;
  trestle_options options;
  SharedResources resources;
  StrMap subgraphs;
  PtrMap changing; // The variables that are not to be frozen again.
  // Compiling and writing variables need the session to themselves.
  pthread_rwlock_t lock;
  pthread_mutex_t runners; // For the idle ones, and for `arena` while `lock` is shared.
};

Session *session_create(Arena *arena, int threads) {
  Session *session = NEW(arena, Session);
  *session = (Session){arena,
                       {.threads = threads, .shared = &session->resources},
                       {arena, {{.arena = arena}}},
                       {{.arena = arena}},
                       {.arena = arena},
                       .runners = PTHREAD_MUTEX_INITIALIZER};
  init_fair_rwlock(&session->lock);
  return session;
}

// Compiling.

static void release_frozen(void *argument) {
  Subgraph *subgraph = argument;
  for (int i = 0; i < subgraph->frozen.count; i++) slot_clear(&subgraph->frozen.items[i].value);
}

static void offer_values(Session *session, Op *module) {
  FOR_OPS(global, op_body(module, 0)) {
    if (global->id != OP_TF_SAVED_MODEL_global_tensor) continue;
    const Resource *variable = shared_resource(&session->resources, symbol_name(global));
    const Tensor *value = variable_tensor(variable);
    Type type = op_attr(global, "type")->type;
    bool freezes = value && !map_has(&session->changing, variable) && type_is_static(type) &&
                   type_dtype(type) == value->dtype &&
                   ints_equal(type->dims, shape_dims(&value->shape));
    op_set_attr(global, "value", freezes ? attr_dense_borrowed(type, value->data) : NULL);
  }
}

// The module's arena is a child of `arena`, which is to become one of the session's.
static trestle_status build_subgraph(Session *session, Arena *arena, Op *module, const char *name,
                                     Subgraph **result) {
  Subgraph *subgraph = NEW(arena, Subgraph);
  subgraph->session = session;
  arena_defer(arena, release_frozen, subgraph);
  offer_values(session, module);
  // Variables may borrow from it as soon as its initializers run.
  arena_set_parent(arena, session->arena);
  trestle_status status =
      model_build(arena, module, name, pipeline_for_running(arena, &session->options),
                  &session->options, &subgraph->model);
  if (status != TRESTLE_OK && !subgraph->model) arena_destroy(arena);
  if (status != TRESTLE_OK) return status;
  FOR_EACH(declared, subgraph->model->variables) {
    const Resource *variable = shared_resource(&session->resources, str(declared.view.type.name));
    if (!declared.view.is_frozen || !variable->has_value) continue;
    vec_push(arena, &subgraph->frozen, (FrozenValue){.variable = variable});
    slot_share(&vec_last(subgraph->frozen).value, &variable->value);
  }
  *result = subgraph;
  return TRESTLE_OK;
}

static void take_saved_values(Session *session, Op *module) {
  FOR_OPS(global, op_body(module, 0)) {
    Attr saved = global->id == OP_TF_SAVED_MODEL_global_tensor ? op_attr(global, "value") : NULL;
    Tensor value = {0};
    if (!saved || !shape_from_dims(saved->type->dims, &value.shape, &(Error){0})) continue;
    value.dtype = dense_dtype(saved);
    value.data = (void *)dense_data(saved);
    if (saved->is_splat) value.data = tensor_expand_splat(module->context->arena, &value);
    variable_store(shared_resource(&session->resources, symbol_name(global)), &value);
  }
}

// What is left of the module without its signatures is its initializers, which building it runs.
trestle_status session_restore(Session *session, const char *path, Strs tags,
                               SavedModelOrigin *origin) {
  Arena *arena = arena_create(session->arena);
  Context *context = job_context(arena_create(arena), path);
  LoadOptions options = {.tags = tags, .origin = origin, .wants_all_variables = true};
  const char *file = path;
  Str content;
  Op *module = read_model_file(context, &file, &content)
                   ? load_model_content(context, file, content, &options)
                   : NULL;
  if (!module) return TRESTLE_FAILED;
  if (!origin->folder) return job_fail(TRESTLE_FAILED, "%s: it is no SavedModel", path);
  take_saved_values(session, module);
  FOR_EACH(signature, module_signatures(context->arena, module)) op_erase(signature.func);
  if (!run_passes(module, "symbol-dce")) return TRESTLE_FAILED;
  return build_subgraph(session, arena, module, path, &(Subgraph *){NULL});
}

static bool fits(Ints taken, const trestle_tensor *value) {
  bool is_fit = taken.count == value->rank;
  for (int i = 0; is_fit && i < taken.count; i++)
    is_fit = dims_compatible(taken.items[i], value->dims[i]);
  return is_fit;
}

static Endpoint endpoint_of(Arena *arena, TensorName name, int position) {
  const char *edge = name.index == WHOLE_NODE ? format(arena, "^%s", name.node)
                                              : format(arena, "%s:%d", name.node, name.index);
  return (Endpoint){.edge = str(edge), .name = format(arena, "%d", position)};
}

// A session does not hold a feed to the shape that its node states.
static bool add_feed(Importer *importer, TensorName name, const trestle_tensor *value,
                     Endpoints *feeds) {
  Endpoint feed = endpoint_of(importer->arena, name, feeds->count);
  feed.name = feed.edge.data;
  FOR_EACH(earlier, *feeds)
    if (str_equal(earlier.edge, feed.edge))
      return fail(importer->error, "'%s' is fed twice", feed.name);
  NodeEntry *node = strmap_get(&importer->nodes.by_name, str(name.node));
  Types types = {0};
  if (node && !node_output_types(importer, node, &types)) return false;
  if (name.index < 0 || name.index >= types.count)
    return fail(importer->error, "there is no tensor '%s'", feed.name);
  Type stated = types.items[name.index];
  if (type_dtype(stated) != (DType)value->dtype)
    return fail(importer->error, "'%s' is %s, but is fed %s", feed.name,
                dtype_name(type_dtype(stated)), dtype_name((DType)value->dtype));
  Type element = type_of_dtype(importer->context, type_dtype(stated));
  bool is_fit = type_is_ranked(stated) && fits(stated->dims, value);
  feed.type = is_fit ? type_tensor(element, stated->dims) : type_of_rank(element, value->rank);
  if (!is_fit && type_is_ranked(stated)) importer->trusts_output_shapes = false;
  vec_push(importer->arena, feeds, feed);
  return true;
}

static Op *import_subgraph(Arena *scratch, Context *context, const SessionRun *run, Error *error) {
  Importer *importer =
      importer_create(scratch, context, run->graph.nodes, run->graph.op_list, error);
  if (!importer) return NULL;
  importer->trusts_output_shapes = run->graph.trusts_output_shapes;
  Endpoints feeds = {0}, fetches = {0};
  FOR_EACH(name, run->feeds)
    if (!add_feed(importer, name, &run->values[feeds.count], &feeds)) return NULL;
  FOR_EACH(name, run->fetches)
    vec_push(scratch, &fetches, endpoint_of(scratch, name, fetches.count));
  FOR_EACH(name, run->targets)
    vec_push(scratch, &fetches, endpoint_of(scratch, name, fetches.count));
  Op *func = import_entry_point(importer, str("run"), feeds, fetches);
  if (!func || !importer_finish(importer)) return NULL;
  FOR_NESTED_OPS(op, func) {
    if (op->id == OP_TF_Placeholder || op->id == OP_TF_PlaceholderV2)
      return fail(error, "the placeholder '%s' must be fed", loc_node_name(op->loc, "")), NULL;
  }
  bind_variables(scratch, func, &(StrMap){{.arena = scratch}});
  name_anonymous_tables(scratch, func);
  return importer->module;
}

static trestle_status compile_subgraph(Session *session, Arena *scratch, const SessionRun *run,
                                       Subgraph **subgraph) {
  Arena *arena = arena_create(scratch);
  Context *context = job_context(arena_create(arena), "the graph");
  Error error;
  Op *module = import_subgraph(scratch, context, run, &error);
  if (!module) return job_error(&error);
  if (!verify(module)) return TRESTLE_FAILED;
  return build_subgraph(session, arena, module, "the graph", subgraph);
}

// Running.

static void append_names(Buffer *key, TensorNames names) {
  buffer_append(key, (Str){(const char *)&names.count, sizeof names.count});
  FOR_EACH(name, names) {
    buffer_append(key, (Str){name.node, strlen(name.node) + 1});
    buffer_append(key, (Str){(const char *)&name.index, sizeof name.index});
  }
}

static bool takes_feeds(const Subgraph *subgraph, const SessionRun *run) {
  const trestle_tensor *ports = subgraph->model->signatures->view.inputs;
  for (int i = 0; i < run->feeds.count; i++)
    if (ports[i].dtype != run->values[i].dtype ||
        !fits((Ints){(int64_t *)ports[i].dims, ports[i].rank, 0}, &run->values[i]))
      return false;
  return true;
}

static bool has_changed(const FrozenValue *frozen) {
  return frozen->variable->value.tensor.data != frozen->value.tensor.data;
}

static bool is_stale(const Subgraph *subgraph) {
  for (int i = 0; i < subgraph->frozen.count; i++)
    if (has_changed(&subgraph->frozen.items[i])) return true;
  return false;
}

static Subgraph *find_subgraph(const Session *session, Str key, const SessionRun *run) {
  Subgraph *subgraph = strmap_get(&session->subgraphs, key);
  while (subgraph && !takes_feeds(subgraph, run)) subgraph = subgraph->next;
  return subgraph;
}

// With the session to itself. A stale model stays, since variables may borrow its constants.
static trestle_status find_or_compile(Session *session, Arena *scratch, Str key,
                                      const SessionRun *run, Subgraph **subgraph) {
  Subgraph *old = *subgraph = find_subgraph(session, key, run);
  if (old && !is_stale(old)) return TRESTLE_OK;
  for (int i = 0; old && i < old->frozen.count; i++)
    if (has_changed(&old->frozen.items[i]))
      map_add(&session->changing, old->frozen.items[i].variable);
  trestle_status status = compile_subgraph(session, scratch, run, subgraph);
  if (status != TRESTLE_OK) return status;
  (*subgraph)->next = strmap_get(&session->subgraphs, key);
  strmap_put(&session->subgraphs, (Str){str_copy(session->arena, key), key.size}, *subgraph);
  return TRESTLE_OK;
}

static void unlock_session(void *session) { pthread_rwlock_unlock(&((Session *)session)->lock); }
static void unlock_runners(void *session) { pthread_mutex_unlock(&((Session *)session)->runners); }

static void return_runner(void *argument) {
  IdleRunner *idle = argument;
  pthread_mutex_lock(&idle->owner->session->runners);
  idle->next = idle->owner->idle;
  idle->owner->idle = idle;
  pthread_mutex_unlock(&idle->owner->session->runners);
}

// It goes back when `scratch` goes. NULL if memory has run out.
static trestle_runner *take_runner(Subgraph *subgraph, Arena *scratch) {
  Session *session = subgraph->session;
  pthread_mutex_lock(&session->runners);
  IdleRunner *idle = subgraph->idle;
  if (idle) subgraph->idle = idle->next;
  pthread_mutex_unlock(&session->runners);
  if (!idle) {
    Arena *locked = arena_create(scratch);
    pthread_mutex_lock(&session->runners);
    arena_defer(locked, unlock_runners, session);
    idle = NEW(session->arena, IdleRunner);
    idle->owner = subgraph;
    trestle_status status = runner_in_arena(session->arena, subgraph->model, &idle->runner);
    arena_destroy(locked);
    if (status != TRESTLE_OK) return NULL;
  }
  arena_defer(scratch, return_runner, idle);
  return idle->runner;
}

static trestle_status call_subgraph(Subgraph *subgraph, Arena *scratch, const SessionRun *run) {
  trestle_runner *runner = take_runner(subgraph, scratch);
  if (!runner) return TRESTLE_OUT_OF_MEMORY;
  const trestle_tensor *outputs;
  trestle_status status = model_runner_call(runner, &subgraph->model->signatures->view, run->values,
                                            run->feeds.count, NULL, &outputs);
  for (int i = 0; status == TRESTLE_OK && i < run->fetches.count; i++)
    status = output_keep(runner, i, false, &run->results[i]);
  return status;
}

trestle_status session_run(Session *session, Arena *scratch, const SessionRun *run) {
  Buffer key = {.arena = scratch};
  append_names(&key, run->feeds);
  append_names(&key, run->fetches);
  append_names(&key, run->targets);
  Str name = buffer_str(&key);
  pthread_rwlock_rdlock(&session->lock);
  Subgraph *subgraph = find_subgraph(session, name, run);
  bool can_share =
      subgraph && !subgraph->model->signatures->function->writes_state && !is_stale(subgraph);
  if (!can_share) {
    pthread_rwlock_unlock(&session->lock);
    pthread_rwlock_wrlock(&session->lock);
  }
  arena_defer(scratch, unlock_session, session);
  trestle_status status =
      can_share ? TRESTLE_OK : find_or_compile(session, scratch, name, run, &subgraph);
  return status == TRESTLE_OK ? call_subgraph(subgraph, scratch, run) : status;
}
