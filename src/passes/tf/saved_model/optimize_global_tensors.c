// Marks the global tensors that nothing writes as immutable, and erases those that nothing uses.
// An exported one may be written from outside, and is left alone.
//
//   "tf_saved_model.global_tensor"() {is_mutable, sym_name = "v", ...}    =>    without is_mutable
//   func.func @f(%v {tf_saved_model.bound_input = @v}) { "tf.ReadVariableOp"(%v) ... }
#include "passes/tf/saved_model/handles.h"
#include "rewrite/pass.h"

static void erase_unused_bound_inputs(Arena *arena, Op *func) {
  bool *unused = NEW_ARRAY(arena, bool, func_body(func)->args.count);
  FOR_EACH(arg, func_body(func)->args) {
    unused[arg->index] = !arg->uses && bound_input(func, arg->index);
  }
  func_erase_args(func, unused);
}

static bool run_optimize_global_tensors(PassRun *run) {
  if (!is_saved_model(run->op)) return true;
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    if (is_exported(func) && func_body(func)) erase_unused_bound_inputs(run->scratch, func);
  }
  Handles *handles = trace_handles(run->scratch, run->op);
  FOR_OPS(global, op_body(run->op, 0)) {
    if (global->id != OP_TF_SAVED_MODEL_global_tensor || is_exported(global)) continue;
    const HandleClass *class = global_handles(handles, global);
    // An immutable tensor has a value, and a static type.
    bool can_be_immutable =
        op_has_attr(global, "value") && type_is_static(op_attr(global, "type")->type);
    if (!class)
      op_erase(global);
    else if (!class->writer && can_be_immutable)
      op_set_attr(global, "is_mutable", NULL);
  }
  return true;
}

const Pass optimize_global_tensors_pass = {
    .name = "tf-saved-model-optimize-global-tensors",
    .summary = "Mark global tensors that are never written as immutable",
    .anchor = ON_MODULES,
    .run = run_optimize_global_tensors,
};
