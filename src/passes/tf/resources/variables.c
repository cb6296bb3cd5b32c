// Following the reads and writes of variables through one block.
#include "dialects/tf/tf.h"
#include "passes/tf/resources/lifting.h"

static bool is_access(const Op *op) {
  return op->id == OP_TF_ReadVariableOp || op->id == OP_TF_AssignVariableOp;
}

static void note_access(Variable *variable, Op *op) {
  if (op->id == OP_TF_ReadVariableOp) {
    Type type = result_type(op, 0);
    variable->read_type = variable->read_type ? tf_common_type(variable->read_type, type) : type;
    variable->needs_old_value |= variable->last_writer != op->block;
    return;
  }
  Type type = operand_type(op, 1), written = variable->written_type;
  variable->written_type = written ? tf_common_type(written, type) : type;
  variable->writing_blocks += variable->last_writer != op->block;
  variable->last_writer = op->block;
}

static void note_other_uses(Values values, const PtrMap *variables) {
  FOR_EACH(value, values) {
    Variable *variable = tf_is_resource(value->type) ? map_get(variables, value) : NULL;
    if (variable) variable->is_opaque = true;
  }
}

void scan_variables(Arena *arena, Block *block, const PtrMap *variables) {
  FOR_OPS(op, block) {
    Variable *variable = is_access(op) ? map_get(variables, op_operand(op, 0)) : NULL;
    if (variable) note_access(variable, op);
    if (variable || op->id == OP_FUNC_return) continue;
    note_other_uses(op->operands, variables);
    if (op->regions.count) note_other_uses(captured_values(arena, op->regions), variables);
  }
}

void forward_values(Block *block, const PtrMap *variables) {
  FOR_OPS(op, block) {
    Variable *variable = is_access(op) ? map_get(variables, op_operand(op, 0)) : NULL;
    if (!variable || variable->is_opaque) continue;
    if (op->id == OP_TF_ReadVariableOp)
      replace_uses_retyped(op_result(op, 0), variable->current, OP_TF_Cast);
    else
      variable->current = op_operand(op, 1);
    op_erase(op);
  }
}

Type variable_type(const Variable *variable) {
  Type read = variable->read_type, written = variable->written_type;
  if (tf_subtype(variable->handle->type)) return tf_subtype(variable->handle->type);
  return read && written ? tf_common_type(read, written) : read ? read : written;
}

static void erase_if_never_read(Op *local) {
  FOR_USES(use, op_result(local, 0)) {
    if (use->op->id != OP_TF_AssignVariableOp && use->op->id != OP_TF_DestroyResourceOp) return;
  }
  while (op_result(local, 0)->uses) op_erase(op_result(local, 0)->uses->op);
  op_erase(local);
}

void forward_stores(Arena *arena, Block *block) {
  PtrMap last_stores = {.arena = arena};
  Ops locals = {0};
  FOR_OPS(op, block) {
    Op *store = is_access(op) ? map_get(&last_stores, op_operand(op, 0)) : NULL;
    if (op->id == OP_TF_AssignVariableOp) {
      if (store) op_erase(store);
      map_put(&last_stores, op_operand(op, 0), op);
    } else if (store) {
      Builder builder = builder_before(op);
      op_replace_with(op, tf_cast_if_needed(&builder, op_operand(store, 1), result_type(op, 0)));
    } else if (op->id == OP_TF_MlirLocalVarOp ||
               (op->id == OP_TF_VarHandleOp &&
                str_is(op_string(op, "shared_name"), ANONYMOUS_NAME))) {
      vec_push(arena, &locals, op);
    } else {
      FOR_EACH(used, op->operands) {
        if (tf_is_resource(used->type)) map_put(&last_stores, used, NULL);
      }
      FOR_EACH(used, captured_values(arena, op->regions)) map_put(&last_stores, used, NULL);
    }
  }
  FOR_EACH(local, locals) erase_if_never_read(local);
}
