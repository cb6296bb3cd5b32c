// In a graph no edge leads from an op that enqueues a batch to the program that takes it:
// TensorFlow runs both at once. The host here runs its ops in turn, so those that enqueue must come
// first.
#include "analysis/dataflow.h"
#include "dialects/tf_executor/ids.h"
#include "passes/bridge/virtual/virtual.h"

static bool holds(const Op *island, bool (*test)(const Op *)) {
  FOR_NESTED_OPS(op, island)
    if (test(op)) return true;
  return false;
}

static bool is_execute(const Op *op) {
  return op->id == OP_TF_TPUExecute || op->id == OP_TF_TPUExecuteAndUpdateVariables;
}

static void reorder(Arena *arena, Block *graph) {
  Ops nodes = body_ops(arena, graph);
  PtrMap late = {.arena = arena}, early = {.arena = arena};
  FOR_EACH(node, nodes) {
    bool is_late = holds(node, is_execute);
    FOR_EACH(input, op_inputs(arena, node)) is_late |= input->op && map_has(&late, input->op);
    if (is_late) map_add(&late, node);
  }
  for (int i = nodes.count - 1; i >= 0; i--) {
    Op *node = nodes.items[i];
    if (!map_has(&late, node) && holds(node, is_embedding_enqueue)) map_add(&early, node);
    if (map_has(&early, node))
      FOR_EACH(input, op_inputs(arena, node))
        if (input->op) map_add(&early, input->op);
  }
  FOR_EACH(node, nodes)
    if (!map_has(&early, node)) op_move_before(node, graph->last);
}

void enqueue_first(Arena *arena, Op *module) {
  FOR_EACH(graph, ops_of_kind(arena, module, OP_TF_EXECUTOR_graph))
    if (holds(graph, is_embedding_enqueue)) reorder(arena, op_body(graph, 0));
}
