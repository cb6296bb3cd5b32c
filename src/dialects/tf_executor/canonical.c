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

// Whether it has only a control result, does nothing and waits for nothing.
static bool is_idle(const Op *node) {
  if (!node || node->operands.count || node->results.count != 1) return false;
  return node->id == OP_TF_EXECUTOR_ControlTrigger ||
         (node->id == OP_TF_EXECUTOR_island && island_is_empty(node));
}

// A user loses the edges of all its idle nodes at once, since each erasure moves its operands.
PATTERN(drop_idle_node) {
  if (!is_idle(op)) return false;
  for (Value *control = node_control(op); control->uses;) {
    Op *user = control->uses->op;
    bool *erase = NEW_ARRAY(scratch, bool, user->operands.count);
    for (int i = 0; i < user->operands.count; i++) erase[i] = is_idle(op_operand(user, i)->op);
    op_erase_operands(user, erase);
  }
  op_erase(op);
  return true;
}

PATTERN(drop_empty_island) {
  if (op->operands.count || !island_is_empty(op)) return false;
  if (node_outputs(op).count != 1 || node_control(op)->uses) return false;
  value_replace_uses(op_result(op, 0), op_operand(island_yield(op), 0));
  op_erase(op);
  return true;
}

#include "dialects/tf_executor/canonical.rules.inc"
