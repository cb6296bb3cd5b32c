// Erases the nodes of a graph that its fetch does not depend on.
//
//   %a, %done = tf_executor.island wraps "tf.Abs"(%x)
//   %b, %idle = tf_executor.island wraps "tf.Neg"(%x)    =>    only the first island
//   tf_executor.fetch %a
#include "dialects/tf_executor/tf_executor.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

static bool must_execute(const Op *op, Strs preserved) {
  FOR_EACH(name, preserved)
    if (str_is(name, op_name(op))) return true;
  for (int i = 0; i < op->info->effect_count; i++)
    if (!strcmp(op->info->effects[i].resource, "MustExecute")) return true;
  return false;
}

static bool is_root(const Op *node, Strs preserved) {
  FOR_NESTED_OPS(op, node)
    if (must_execute(op, preserved)) return true;
  return node->id == OP_TF_EXECUTOR_fetch;
}

static void prune(Arena *arena, Op *graph, Strs preserved) {
  PtrMap live = {.arena = arena};
  Ops pending = {0};
  FOR_OPS(node, op_body(graph, 0))
    if (is_root(node, preserved)) vec_push(arena, &pending, node);
  while (pending.count) {
    Op *node = vec_pop(&pending);
    if (!map_add(&live, node)) continue;
    vec_extend(arena, &pending, node_inputs(arena, node));
    if (node->id == OP_TF_EXECUTOR_NextIteration_Source)
      vec_push(arena, &pending, source_sink(node));
  }
  FOR_OPS_REVERSED(node, op_body(graph, 0))
    if (!map_has(&live, node)) op_erase(node);
}

static bool run_graph_pruning(PassRun *run) {
  // Such a function is a whole TF1 graph, whose fetches are not known yet.
  if (str_is(symbol_name(run->op), "main") && !op_has_attr(run->op, "tf.entry_function") &&
      !op_has_attr(run->op, "tf_saved_model.exported_names"))
    return true;
  Strs preserved = option_list(run, "ops-to-preserve");
  FOR_EACH(graph, ops_of_kind(run->scratch, run->op, OP_TF_EXECUTOR_graph)) {
    if (!graph->erased && !op_has_attr(graph, IN_ORDER_ATTR)) prune(run->scratch, graph, preserved);
  }
  return true;
}

const Pass graph_pruning_pass = {
    .name = "tf-executor-graph-pruning",
    .summary = "Erase the nodes that no fetch depends on",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"ops-to-preserve", OPTION_LIST, NULL, "Ops that are kept, with their inputs", NULL}),
    .run = run_graph_pruning,
};
