// Frees ops from side effects that would keep TFRT from running them side by side.
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "passes/tfrt/tfrt.h"

// Whether a call of the model may change anything.
static bool has_writes(Arena *arena, Op *module) {
  OpSet initializers = op_set_of(arena, initializer_funcs(arena, module));
  FOR_EACH(func, module_funcs(arena, module)) {
    if (!func_body(func)) return true;
    if (op_set_has(&initializers, func)) continue;
    FOR_NESTED_OPS(op, func)
      if (op->next && tf_may_have_effects(op) && !op_is_read_only(op) &&
          !tf_callees(arena, op).count)
        return true;
  }
  return false;
}

static bool run_optimize_control_flow_effects(PassRun *run) {
  Arena *arena = run->scratch;
  PtrMap stateless = {.arena = arena}, initializing = initialization_funcs(arena, run->op);
  bool is_read_only = !has_writes(arena, run->op);
  FOR_EACH(func, funcs_callees_first(arena, run->op)) {
    bool ignores_reads = is_read_only && !map_has(&initializing, func), is_stateless = true;
    FOR_NESTED_OPS(op, func) {
      Ops callees = tf_callees(arena, op);
      bool calls_stateless = callees.count > 0;
      FOR_EACH(callee, callees) calls_stateless &= map_has(&stateless, callee);
      if (calls_stateless && op_has_attr(op, "is_stateless"))
        op_set_attr(op, "is_stateless", attr_bool(run->context, true));
      is_stateless &= calls_stateless || !op->next || !tf_may_have_effects(op) ||
                      (ignores_reads && op_is_read_only(op));
    }
    if (is_stateless) map_add(&stateless, func);
  }
  return true;
}

const Pass optimize_control_flow_effects_pass = {
    .name = "tfrt-optimize-tf-control-flow-side-effect",
    .summary = "Mark control flow stateless where it reads only what never changes",
    .anchor = ON_MODULES,
    .run = run_optimize_control_flow_effects,
};

// A tf.Assert, or a tf.If that does nothing else and whose results are unused.
static bool only_asserts(Arena *arena, const Op *op) {
  if (op->id != OP_TF_If || !op_is_unused(op)) return op->id == OP_TF_Assert;
  bool asserts = false;
  FOR_EACH(branch, tf_callees(arena, op)) {
    if (!func_return(branch)) return false;
    FOR_EACH(nested, body_ops(arena, func_body(branch))) {
      asserts |= nested->id == OP_TF_Assert;
      if (nested->id != OP_TF_Assert && tf_may_have_effects(nested)) return false;
    }
  }
  return asserts;
}

// No write moves ahead of an assertion that would have stopped it.
static bool run_reorder_asserts(PassRun *run) {
  if (!func_return(run->op)) return true;
  Ops pending = {0};
  FOR_OPS(op, func_body(run->op)) {
    if (only_asserts(run->scratch, op)) {
      vec_push(run->scratch, &pending, op);
    } else if (!op->next || (tf_may_have_effects(op) && !op_is_read_only(op))) {
      FOR_EACH(assertion, pending) op_move_before(assertion, op);
      pending.count = 0;
    }
  }
  return true;
}

const Pass reorder_asserts_pass = {
    .name = "tfrt-reorder-tf-assert",
    .summary = "Move assertions behind the reads that follow them",
    .anchor = ON_FUNCTIONS,
    .run = run_reorder_asserts,
};
