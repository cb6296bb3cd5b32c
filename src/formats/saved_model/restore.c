#include "formats/saved_model/restore.h"

#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "dialects/tf_executor/tf_executor.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "wire/bundle.h"
#include "wire/saved_model.pb-c.h"

typedef struct {
  const Restore *restore;
  Arena *arena;
  Error *error;
  Bundle *bundle; // NULL until a value is needed.
  PtrMap origins; // Where each value that only hands another on has it from.
  PtrMap visited;
  Ops pending;
  StrMap captures;                    // Of each function in the object graph.
  const Tf__CheckpointGraph *objects; // NULL until it is needed.
} Restorer;

static Value *origin(const Restorer *restorer, Value *value) {
  return mapped(&restorer->origins, value);
}

static void hand_on(Restorer *restorer, Values from, Values to) {
  for (int i = 0; i < from.count && i < to.count; i++)
    map_put(&restorer->origins, to.items[i], origin(restorer, from.items[i]));
}

static bool string_at(const Restorer *restorer, Value *list, int index, Str *text) {
  Attr strings = value_dense(origin(restorer, list));
  if (!strings || dense_dtype(strings) != DT_STRING || index >= dense_count(strings))
    return fail(restorer->error, "the restore op computes the names of its tensors");
  *text = dense_string(strings, index);
  return true;
}

static bool read_saved(Restorer *restorer, Str key, Str slice, Tensor *tensor) {
  const Restore *restore = restorer->restore;
  if (!restorer->bundle)
    restorer->bundle = bundle_open(restorer->arena, restore->func->context->arena, restore->prefix,
                                   restorer->error);
  if (restorer->bundle && restore->origin)
    restore->origin->digest = bundle_digest(restorer->bundle);
  return restorer->bundle && bundle_read(restorer->bundle, key, slice, tensor, restorer->error);
}

static Attr saved_constant(Restorer *restorer, SavedTensor saved) {
  Tensor tensor;
  if (!read_saved(restorer, saved.key, saved.slice, &tensor)) return NULL;
  if (restorer->restore->origin) origin_add_tensor(restorer->restore->origin, saved);
  Type element = type_of_dtype(restorer->restore->func->context, tensor.dtype);
  return attr_dense_borrowed(type_tensor(element, shape_dims(&tensor.shape)), tensor.data);
}

static Attr saved_value(Restorer *restorer, Value *value, Str resource, SavedPart part) {
  value = origin(restorer, value);
  const Op *op = defined_by(value, OP_TF_RestoreV2);
  if (!op) {
    fail(restorer->error, "its value comes from %s, and only RestoreV2 is supported",
         value->op ? op_name(value->op) : "an argument");
    return NULL;
  }
  SavedTensor saved = {.resource = resource, .part = part};
  if (!string_at(restorer, op_operand(op, 1), value->index, &saved.key) ||
      !string_at(restorer, op_operand(op, 2), value->index, &saved.slice))
    return NULL;
  return saved_constant(restorer, saved);
}

// `value` is NULL after an error.
static bool set_value(Restorer *restorer, Op *global, Attr value) {
  Type type = op_attr(global, "type")->type;
  if (value && tf_cast_compatible(type, value->type)) {
    op_set_attr(global, "value", value);
    return true;
  }
  if (value)
    fail(restorer->error, "it is a %s, but the checkpoint holds a %s", type_text(type),
         type_text(value->type));
  return fail_within(restorer->error, "variable '%s'", symbol_name(global).data);
}

static bool restore_variable(Restorer *restorer, const Op *assign) {
  const Op *handle = defined_by(origin(restorer, op_operand(assign, 0)), OP_TF_VarHandleOp);
  Op *global = handle
                   ? strmap_get(restorer->restore->globals, resource_name(restorer->arena, handle))
                   : NULL;
  return !global || set_value(restorer, global,
                              saved_value(restorer, op_operand(assign, 1), symbol_name(global),
                                          SAVED_VARIABLE));
}

static bool restore_table(Restorer *restorer, const Op *import) {
  Builder *builder = restorer->restore->tables;
  const Op *table = origin(restorer, op_operand(import, 0))->op;
  if (!table) return true;
  Values operands = {0}; // A dense table's empty and deleted keys.
  FOR_EACH(operand, table->operands) {
    Attr dense = value_dense(origin(restorer, operand));
    if (!dense)
      return table->id != OP_TF_MutableDenseHashTableV2 ||
             fail(restorer->error, "the restore op computes a table's empty or deleted key");
    vec_push(restorer->arena, &operands, tf_const(builder, dense));
  }
  Str name = resource_name(restorer->arena, table);
  Attr keys = saved_value(restorer, op_operand(import, 1), name, SAVED_TABLE_KEYS);
  Attr values =
      keys ? saved_value(restorer, op_operand(import, 2), name, SAVED_TABLE_VALUES) : NULL;
  if (!values) return fail_within(restorer->error, "table '%s'", name.data);
  OpState state = {table->info, table->loc, operands, types_of(restorer->arena, table->results),
                   .attrs = table->attrs->entries};
  Value *handle = op_result(builder_insert(builder, op_create(table->context, &state)), 0);
  Value *key_list = tf_const(builder, keys), *value_list = tf_const(builder, values);
  build_op(builder, import->id, VALUES(handle, key_list, value_list), NO_TYPES, NO_ATTRS);
  return true;
}

static bool follow(Restorer *restorer, Op *op) {
  if (op->id == OP_TF_AssignVariableOp) return restore_variable(restorer, op);
  if (op->id == OP_TF_LookupTableImportV2) return restore_table(restorer, op);
  if (op->id == OP_TF_Identity || op->id == OP_TF_IdentityN)
    hand_on(restorer, op->operands, op->results);
  if (op->id == OP_TF_EXECUTOR_yield) hand_on(restorer, op->operands, op_parent(op)->results);
  Op *callee = tf_is_call(op) ? op_callee(op, "f") : NULL;
  if (callee && map_add(&restorer->visited, callee)) {
    hand_on(restorer, op->operands, func_body(callee)->args);
    vec_push(restorer->arena, &restorer->pending, callee);
  }
  return true;
}

static bool read_object_graphs(Restorer *restorer) {
  Arena *arena = restorer->arena;
  const Tf__ObjectGraph *graph = proto_unpack(arena, &tf__object_graph__descriptor,
                                              restorer->restore->object_graph, restorer->error);
  Tensor saved;
  if (!graph || !read_saved(restorer, str("_CHECKPOINTABLE_OBJECT_GRAPH"), str(""), &saved))
    return false;
  if (saved.dtype != DT_STRING || saved.shape.rank)
    return fail(restorer->error, "the checkpoint's object graph is no string");
  for (size_t i = 0; i < graph->n_concrete_functions; i++)
    strmap_put(&restorer->captures, str(graph->concrete_functions[i]->key),
               graph->concrete_functions[i]->value);
  restorer->objects =
      proto_unpack(arena, &tf__checkpoint_graph__descriptor, *(Str *)saved.data, restorer->error);
  return restorer->objects != NULL;
}

// A function's captures are its last arguments.
static bool restore_capture(Restorer *restorer, const Op *call, int operand, Op *global) {
  if (!restorer->objects && !read_object_graphs(restorer)) return false;
  const Tf__ObjectGraph__Function *function =
      strmap_get(&restorer->captures, op_attr(call, "f")->text);
  size_t from_end = (size_t)(call->operands.count - operand);
  if (!function || from_end > function->n_bound_inputs) return true;
  size_t number = (size_t)function->bound_inputs[function->n_bound_inputs - from_end];
  const Tf__CheckpointGraph__Object *object =
      number < restorer->objects->n_nodes ? restorer->objects->nodes[number] : NULL;
  for (size_t i = 0; object && i < object->n_attributes; i++) {
    if (strcmp(object->attributes[i]->name, "VARIABLE_VALUE") != 0) continue;
    SavedTensor saved = {symbol_name(global), SAVED_VARIABLE,
                         str(object->attributes[i]->checkpoint_key), str("")};
    return set_value(restorer, global, saved_constant(restorer, saved));
  }
  return true;
}

static bool restore_captures(Restorer *restorer, const Op *func) {
  FOR_EACH(arg, func_body(func)->args) {
    Op *global = bound_input(func, arg->index);
    FOR_USES(use, arg) {
      if (op_is(global, OP_TF_SAVED_MODEL_global_tensor) && !op_has_attr(global, "value") &&
          tf_is_call(use->op) && op_is_valid(use->op) &&
          !restore_capture(restorer, use->op, use_index(use), global))
        return false;
    }
  }
  return true;
}

bool restore_variables(Arena *scratch, const Restore *restore, Error *error) {
  Restorer restorer = {restore,
                       scratch,
                       error,
                       NULL,
                       {.arena = scratch},
                       {.arena = scratch},
                       .captures = {{.arena = scratch}}};
  vec_push(scratch, &restorer.pending, restore->func);
  while (restorer.pending.count) {
    const Op *func = vec_pop(&restorer.pending);
    FOR_NESTED_OPS(op, func)
      if (op_is_valid(op) && !follow(&restorer, op)) return false;
  }
  FOR_EACH(func, restore->entry_points) {
    if (restore->object_graph.size && !restore_captures(&restorer, func)) return false;
  }
  return true;
}
