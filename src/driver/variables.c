#include "driver/variables.h"

#include "dialects/tf_saved_model/saved_model.h"
#include "driver/job.h"
#include "driver/outputs.h"
#include "driver/runner.h"
#include "formats/saved_model/write.h"
#include "runtime/reference/tables.h"

ModelVariables declare_variables(Arena *arena, Op *module, bool keeps) {
  Context *context = module->context;
  ModelVariables variables = {0};
  FOR_OPS(global, op_body(module, 0)) {
    if (global->id != OP_TF_SAVED_MODEL_global_tensor) continue;
    const char *name = symbol_name(global).data;
    trestle_variable view = {describe_array(arena, name, op_attr(global, "type")->type), true};
    vec_push(arena, &variables, (ModelVariable){view, NULL});
    if (!keeps || is_exported(global)) continue;
    Attr exported = attr_string(context, format(context->arena, "variable %s", name));
    op_set_attr(global, SAVED_MODEL_EXPORTED_NAMES, attr_array(context, ATTR_LIST(exported)));
  }
  return variables;
}

void find_variables(trestle_model *model) {
  Arena *arena = model->arena;
  model->resources = (StrMap){{.arena = arena}};
  PtrMap declared = {.arena = arena};
  FOR_EACH(resource, model->program->initial_state.resources)
    strmap_put(&model->resources, str(resource->name), resource);
  for (int i = 0; i < model->variables.count; i++) {
    ModelVariable *variable = &model->variables.items[i];
    variable->resource = strmap_get(&model->resources, str(variable->view.type.name));
    variable->view.is_frozen = !variable->resource;
    if (variable->resource) map_add(&declared, variable->resource);
  }
  FOR_EACH(resource, model->program->initial_state.resources) {
    const Constant *initial = resource->handle->initial;
    const Tensor *value = initial ? &initial->value.tensor : variable_tensor(resource);
    if (!value || map_has(&declared, resource)) continue;
    trestle_tensor type = array_of_tensor(resource->name, value);
    type.data = NULL;
    vec_push(arena, &model->variables, (ModelVariable){{type, false}, resource});
  }
  model->variables_by_name = (StrMap){{.arena = arena}};
  for (ModelVariable *at = model->variables.items; at && at <= &vec_last(model->variables); at++)
    strmap_put(&model->variables_by_name, str(at->view.type.name), at);
}

// One use of a runner's state from outside a call.
typedef struct Access {
  trestle_runner *runner;
  bool (*body)(struct Access *);
  bool writes, widens;
  const char *name; // Of a variable, or the path to save to.
  const trestle_tensor *value;
  trestle_tensor **result;
  trestle_save_format format;
  Arena *arena;
  Error error;
} Access;

static Resource *in_state(const Access *access, const Resource *resource) {
  return access->runner->state->resources.items[resource->index];
}

static void prepare_initial_values(void *model) {
  Program *program = ((trestle_model *)model)->program;
  FOR_EACH(resource, program->initial_state.resources) constant_prepare(program, resource->handle);
}

static void unlock(void *argument) {
  const Access *access = argument;
  state_unlock(access->runner->state, access->writes);
}

static trestle_status run_access(void *argument) {
  Access *access = argument;
  trestle_model *model = access->runner->model;
  access->arena = arena_create(NULL);
  if (!model->has_initial_values) model_while_preparing(model, prepare_initial_values, model);
  model->has_initial_values = true;
  if (state_lock(access->runner->state, access->writes, &access->error)) {
    arena_defer(access->arena, unlock, access);
    if (access->body(access)) return TRESTLE_OK;
  }
  return job_fail(TRESTLE_FAILED, "%s: %s", model->path, access->error.message);
}

static trestle_status access_state(Access access) {
  trestle_runner *runner = access.runner;
  trestle_status status = job_call_limited(runner->model->budget, runner->timeout,
                                           &runner->is_cancelled, run_access, &access);
  arena_destroy(access.arena);
  return status;
}

static const ModelVariable *named_variable(Access *access) {
  const char *name = access->name ? access->name : "";
  const ModelVariable *variable = strmap_get(&access->runner->model->variables_by_name, str(name));
  if (!variable) fail(&access->error, "its signatures use no variable '%s'", name);
  return variable;
}

static bool fail_as_frozen(Access *access) {
  return fail(&access->error,
              "variable '%s' is frozen, since no signature writes it; load the model with the "
              "option variables=keep",
              access->name);
}

static bool read_frozen(Access *access, Tensor *value) {
  const SavedModelOrigin *origin = access->runner->model->origin;
  FOR_EACH(saved, origin ? origin->tensors : (SavedTensors){0}) {
    if (saved.part != SAVED_VARIABLE || !str_is(saved.resource, access->name)) continue;
    Bundle *bundle = origin_checkpoint(access->arena, origin, &access->error);
    return bundle && bundle_read(bundle, saved.key, saved.slice, value, &access->error);
  }
  return fail_as_frozen(access);
}

static bool get(Access *access) {
  const ModelVariable *variable = named_variable(access);
  Tensor frozen;
  if (!variable || (!variable->resource && !read_frozen(access, &frozen))) return false;
  const Tensor *value =
      variable->resource ? variable_tensor(in_state(access, variable->resource)) : &frozen;
  if (!value) return fail(&access->error, "variable '%s' has no value", access->name);
  *access->result = output_copy(access->runner, value, access->widens);
  return true;
}

trestle_status variable_get(trestle_runner *runner, const char *name, bool widens,
                            trestle_tensor **value) {
  *value = NULL;
  return access_state((Access){runner, get, .widens = widens, .name = name, .result = value});
}

static bool set(Access *access) {
  const ModelVariable *variable = named_variable(access);
  if (!variable) return false;
  if (!variable->resource) return fail_as_frozen(access);
  Tensor value;
  if (!fit_array(access->arena, access->runner->model->program->cpu.isa, &variable->view.type,
                 access->value, &value, &access->error))
    return fail_within(&access->error, "variable '%s'", access->name);
  variable_store(in_state(access, variable->resource), &value);
  return true;
}

trestle_status variable_set(trestle_runner *runner, const trestle_tensor *value) {
  return access_state((Access){runner, set, .writes = true, .name = value->name, .value = value});
}

static Tensor rows_of(Arena *arena, DType dtype, int64_t count, const Shape *row) {
  Tensor tensor = {dtype, {1, {count}}, NULL};
  for (int i = 0; i < row->rank && i + 1 < MAX_RANK; i++)
    tensor.shape.dims[tensor.shape.rank++] = row->dims[i];
  tensor.data = arena_alloc_data(arena, tensor_size(&tensor) + 1);
  return tensor;
}

static bool table_part(Access *access, const Resource *table, SavedPart part, Tensor *value) {
  const TableType *type = &table->table_type;
  // Its checkpoint holds TensorFlow's own buckets.
  if (type->reserved_keys)
    return !table->table ||
           fail(&access->error, "the DenseHashTable '%s' has changed, and cannot be saved",
                table->name);
  if (!table->table) table = table->initial;
  Tensor keys = rows_of(access->arena, type->key_dtype, table_size(table), &type->key_shape);
  Tensor values = rows_of(access->arena, type->value_dtype, table_size(table), &type->value_shape);
  if (table_size(table)) table_export(access->arena, table, &keys, &values);
  *value = part == SAVED_TABLE_KEYS ? keys : values;
  return true;
}

static bool save(Access *access) {
  const trestle_model *model = access->runner->model;
  SavedModelOrigin *origin = model->origin;
  if (!origin) return fail(&access->error, "only a SavedModel can be saved");
  Tensor *values = NEW_ARRAY(access->arena, Tensor, origin->tensors.count);
  for (int i = 0; i < origin->tensors.count; i++) {
    SavedTensor saved = origin->tensors.items[i];
    const Resource *resource = strmap_get(&model->resources, saved.resource);
    if (!resource) continue;
    resource = in_state(access, resource);
    if (saved.part == SAVED_VARIABLE && variable_tensor(resource))
      values[i] = *variable_tensor(resource);
    else if (resource->table_type.key_dtype &&
             !table_part(access, resource, saved.part, &values[i]))
      return false;
  }
  return write_saved_model(access->arena, origin, values, access->format == TRESTLE_CHECKPOINT,
                           access->name, &access->error);
}

trestle_status variables_save(trestle_runner *runner, const char *path,
                              trestle_save_format format) {
  return access_state((Access){runner, save, .name = path, .format = format});
}
