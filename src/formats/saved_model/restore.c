#include "formats/saved_model/restore.h"

#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "dialects/tf_executor/tf_executor.h"
#include "wire/bundle.h"

typedef struct {
  const Restore *restore;
  Arena *arena;
  Error *error;
  Bundle *bundle; // NULL until a value is needed.
  PtrMap origins; // Where each value that only hands another on has it from.
  PtrMap visited;
  Ops pending;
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

static Attr saved_value(Restorer *restorer, Value *value) {
  Context *context = value->type->context;
  value = origin(restorer, value);
  const Op *op = defined_by(value, OP_TF_RestoreV2);
  if (!op) {
    fail(restorer->error, "its value comes from %s, and only RestoreV2 is supported",
         value->op ? op_name(value->op) : "an argument");
    return NULL;
  }
  if (!restorer->bundle)
    restorer->bundle =
        bundle_open(restorer->arena, context->arena, restorer->restore->prefix, restorer->error);
  Str key, slice;
  Tensor tensor;
  if (!restorer->bundle || !string_at(restorer, op_operand(op, 1), value->index, &key) ||
      !string_at(restorer, op_operand(op, 2), value->index, &slice) ||
      !bundle_read(restorer->bundle, key, slice, &tensor, restorer->error))
    return NULL;
  Type type = type_tensor(type_of_dtype(context, tensor.dtype), shape_dims(&tensor.shape));
  return attr_dense_borrowed(type, tensor.data);
}

static bool restore_variable(Restorer *restorer, const Op *assign) {
  const Op *handle = defined_by(origin(restorer, op_operand(assign, 0)), OP_TF_VarHandleOp);
  Op *global = handle
                   ? strmap_get(restorer->restore->globals, resource_name(restorer->arena, handle))
                   : NULL;
  if (!global) return true;
  Attr value = saved_value(restorer, op_operand(assign, 1));
  Type type = op_attr(global, "type")->type;
  if (value && !tf_cast_compatible(type, value->type))
    fail(restorer->error, "it is a %s, but the checkpoint holds a %s", type_text(type),
         type_text(value->type));
  else if (value)
    op_set_attr(global, "value", value);
  return op_has_attr(global, "value") ||
         fail_within(restorer->error, "variable '%s'", symbol_name(global).data);
}

static bool restore_table(Restorer *restorer, const Op *import) {
  Builder *builder = restorer->restore->tables;
  const Op *table = origin(restorer, op_operand(import, 0))->op;
  if (!table || table->operands.count) return true;
  Attr keys = saved_value(restorer, op_operand(import, 1));
  Attr values = keys ? saved_value(restorer, op_operand(import, 2)) : NULL;
  if (!values)
    return fail_within(restorer->error, "table '%s'", resource_name(restorer->arena, table).data);
  Value *handle = op_result(builder_insert(builder, op_clone(table, NULL)), 0);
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

bool restore_variables(Arena *scratch, const Restore *restore, Error *error) {
  Restorer restorer = {restore, scratch, error, NULL, {.arena = scratch}, {.arena = scratch}, {0}};
  vec_push(scratch, &restorer.pending, restore->func);
  while (restorer.pending.count) {
    const Op *func = vec_pop(&restorer.pending);
    FOR_NESTED_OPS(op, func)
      if (op_is_valid(op) && !follow(&restorer, op)) return false;
  }
  return true;
}
