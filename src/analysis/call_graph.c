#include "analysis/call_graph.h"

#include "dialects/func/func.h"

static void add_uses(Arena *arena, CallGraph *graph, CallNode *caller, SymbolUses uses) {
  FOR_EACH(use, uses) {
    CallNode *callee = call_node(graph, symbol_lookup(use.user, use.ref));
    if (!callee) continue;
    vec_push(arena, &callee->uses, use);
    if (!caller) continue;
    vec_push(arena, &callee->callers, caller);
    vec_push(arena, &caller->callees, callee);
  }
}

static CallNodes callers_first(Arena *arena, CallNodes nodes) {
  CallNodes order = {0};
  int *placed_callers = NEW_ARRAY(arena, int, nodes.count);
  FOR_EACH(node, nodes) {
    if (!node->callers.count) vec_push(arena, &order, node);
  }
  for (int i = 0; i < order.count; i++) {
    FOR_EACH(callee, order.items[i]->callees) {
      if (++placed_callers[callee->position] == callee->callers.count)
        vec_push(arena, &order, callee);
    }
  }
  FOR_EACH(node, nodes) {
    node->is_recursive = placed_callers[node->position] < node->callers.count;
    if (node->is_recursive) vec_push(arena, &order, node);
  }
  for (int i = 0; i < order.count; i++) order.items[i]->position = i;
  return order;
}

CallGraph call_graph_of(Arena *arena, Op *module) {
  CallGraph graph = {.by_func = {.arena = arena}};
  FOR_EACH(func, module_funcs(arena, module)) {
    CallNode *node = NEW(arena, CallNode);
    *node = (CallNode){.func = func, .position = graph.nodes.count};
    vec_push(arena, &graph.nodes, node);
    map_put(&graph.by_func, func, node);
  }
  FOR_OPS(op, op_body(module, 0)) {
    if (op_has_trait(op, TRAIT_SYMBOL_TABLE)) continue;
    add_uses(arena, &graph, call_node(&graph, op), op_symbol_uses(arena, op));
    add_uses(arena, &graph, call_node(&graph, op), symbol_uses_within(arena, op));
  }
  graph.nodes = callers_first(arena, graph.nodes);
  return graph;
}
