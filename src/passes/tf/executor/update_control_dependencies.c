// Replaces the control edges of a graph of one-op islands by those that the ops' effects need.
//
//   %0, %c = tf_executor.island wraps "tf.ReadVariableOp"(%v)
//   %d = tf_executor.island wraps "tf.AssignVariableOp"(%v, %x)    =>    tf_executor.island(%c)
//   tf_executor.fetch %0                                           =>    tf_executor.fetch %0, %d
#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "dialects/func/func.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

static bool check_form(Arena *arena, const Op *func) {
  if (!check_island_per_op(func)) return false;
  FOR_EACH(node, body_ops(arena, op_body(func_graph(func), 0))) {
    if (node->id != OP_TF_EXECUTOR_island) return op_error(node, "is not an island");
    ParallelIds ids;
    if (!parallel_ids(arena, node, &ids))
      return op_report(node, SEVERITY_ERROR, "Malformed " PARALLEL_IDS_ATTR " attribute");
  }
  return true;
}

static bool run_update_control_dependencies(PassRun *run) {
  Arena *arena = run->scratch;
  Ops funcs = module_funcs(arena, run->op);
  FOR_EACH(func, funcs)
    if (!check_form(arena, func)) return false;
  SideEffects *effects = side_effects_analyze(arena, run->op);
  FOR_EACH(func, funcs) {
    op_set_attr(func_graph(func), IN_ORDER_ATTR, NULL);
    FOR_OPS(node, op_body(func_graph(func), 0)) {
      Values operands = node_data_operands(node);
      FOR_EACH(predecessor, effect_predecessors(effects, node))
        vec_push(arena, &operands, node_control(predecessor));
      op_set_operands(node, operands);
    }
  }
  return true;
}

const Pass update_control_dependencies_pass = {
    .name = "tf-executor-update-control-dependencies",
    .summary = "Recompute the control edges of graphs from the effects of their ops",
    .anchor = ON_MODULES,
    .run = run_update_control_dependencies,
};
