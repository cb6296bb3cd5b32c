// Erases the assignments to a global tensor if each of them only writes back what was read from
// it. Keras on JAX does that with every weight that is not trained, which could otherwise not be
// frozen.
//
//   %mean = "tf.ReadVariableOp"(%v)
//   "tf.AssignVariableOp"(%v, %mean)    =>    nothing
#include "dialects/tf/ids.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "rewrite/pass.h"

static bool is_write_back(const Use *use) {
  if (use->op->id != OP_TF_AssignVariableOp || use_index(use)) return false;
  const Value *value = op_operand(use->op, 1);
  while (defined_by(value, OP_TF_Identity) || defined_by(value, OP_TF_IdentityN) ||
         defined_by(value, OP_TF_PreventGradient))
    value = op_operand(value->op, value->index);
  return defined_by(value, OP_TF_ReadVariableOp) &&
         op_operand(value->op, 0) == op_operand(use->op, 0);
}

static bool run(PassRun *run) {
  if (!is_saved_model(run->op)) return true;
  Values handles = {0};
  PtrMap changing = {.arena = run->scratch};
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    FOR_EACH(arg, func_body(func) ? func_body(func)->args : NO_VALUES) {
      const Op *global = bound_input(func, arg->index);
      if (!global || is_exported(global) || !op_has_attr(global, "value")) continue;
      vec_push(run->scratch, &handles, arg);
      FOR_USES(use, arg)
        if (use->op->id != OP_TF_ReadVariableOp && !is_write_back(use)) map_add(&changing, global);
    }
  }
  FOR_EACH(handle, handles) {
    if (map_has(&changing, bound_input(block_parent(handle->block), handle->index))) continue;
    FOR_USES(use, handle)
      if (use->op->id == OP_TF_AssignVariableOp) op_erase(use->op);
  }
  return true;
}

const Pass drop_write_backs_pass = {
    .name = "tf-saved-model-drop-write-backs",
    .summary = "Erase the assignments that never change a global tensor",
    .anchor = ON_MODULES,
    .run = run,
};
