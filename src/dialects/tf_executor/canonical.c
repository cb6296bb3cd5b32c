// Removes graphs that impose no order of their own, and nodes that do nothing.
#include "dialects/tf_executor/hooks.h"
#include "dialects/tf_executor/tf_executor.h"
#include "rewrite/pattern.h"

static bool island_is_empty(const Op *island) {
  return op_body(island, 0)->first == island_yield(island);
}

// An empty island with one control input and no output only relays that input.
bool fold_island(Op *island, Folded *results) {
  if (island->operands.count != 1 || island->results.count != 1 || !island_is_empty(island))
    return false;
  results[0].value = op_operand(island, 0);
  return true;
}

// A graph of at most one island.
PATTERN(dissolve_trivial_graph) {
  Op *first = op_body(op, 0)->first, *fetch = graph_fetch(op);
  if (first != fetch && (first->id != OP_TF_EXECUTOR_island || first->next != fetch)) return false;
  graph_dissolve(op);
  return true;
}

// For a node that has only a control result and waits for nothing.
static bool erase_with_control_edges(Op *node) {
  Value *control = node_control(node);
  while (control->uses) op_erase_operand(control->uses->op, use_index(control->uses));
  op_erase(node);
  return true;
}

PATTERN(drop_empty_island) {
  if (op->operands.count || !island_is_empty(op)) return false;
  int output_count = node_outputs(op).count;
  if (!output_count) return erase_with_control_edges(op);
  if (output_count > 1 || node_control(op)->uses) return false;
  value_replace_uses(op_result(op, 0), op_operand(island_yield(op), 0));
  op_erase(op);
  return true;
}

PATTERN(drop_empty_trigger) { return !op->operands.count && erase_with_control_edges(op); }

#include "dialects/tf_executor/canonical.rules.inc"
