#include "passes/exec/variables.h"

#include "dialects/exec/exec.h"
#include "dialects/func/func.h"
#include "dialects/tf_saved_model/saved_model.h"

const void *accessed_variable(const Op *op) {
  if (op->id != OP_EXEC_read && op->id != OP_EXEC_assign) return NULL;
  const Value *handle = op_operand(op, 0);
  if (op_is(handle->op, OP_EXEC_resource)) return op_attr(handle->op, "name");
  const Op *func = handle->op ? NULL : block_parent(value_block(handle));
  return op_is(func, OP_FUNC_func) ? bound_input(func, handle->index) : NULL;
}

void note_access(LatestAccess *latest, Op *op) {
  const void *variable = accessed_variable(op);
  latest->on_any = op;
  if (variable)
    map_put(&latest->by_variable, variable, op);
  else
    latest->on_all = op;
}

Op *latest_access(const LatestAccess *latest, const Op *access) {
  const void *variable = accessed_variable(access);
  if (!variable) return latest->on_any;
  Op *own = map_get(&latest->by_variable, variable);
  return own && (!latest->on_all || op_is_before(latest->on_all, own)) ? own : latest->on_all;
}

// With a shape that is computed, a reshape may be a copy.
static bool is_fixed_reshape(const Op *op) {
  Ints reshapes = INTS(OP_EXEC_identity, OP_EXEC_reshape, OP_EXEC_expand_dims, OP_EXEC_squeeze);
  return op && ints_contain(reshapes, op->id) &&
         (op->operands.count == 1 || value_dense(op_operand(op, 1)));
}

Value *before_reshapes(Value *value) {
  while (is_fixed_reshape(value->op)) value = op_operand(value->op, 0);
  return value;
}

bool updates_state(const Op *op) {
  if (op->id != OP_EXEC_scatter_nd && op->id != OP_EXEC_strided_update) return false;
  const Op *source = before_reshapes(op_operand(op, 0))->op;
  return !source || source->id == OP_EXEC_read;
}
