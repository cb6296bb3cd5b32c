#include "passes/tf/executor/islands.h"

#include "analysis/dataflow.h"
#include "dialects/tf/tf.h"

Op *build_barrier(Builder *builder, Values controls) {
  Builder detached = {builder->context, NULL, NULL, builder->loc};
  return island_wrap(builder, build_op(&detached, OP_TF_NoOp, NO_VALUES, NO_TYPES, NO_ATTRS),
                     controls);
}

void island_fill_if_empty(Arena *scratch, Op *island) {
  Op *yield = island_yield(island);
  if (yield->previous) return;
  int count = yield->operands.count;
  OpId identity = count == 1 ? OP_TF_Identity : OP_TF_IdentityN;
  Builder builder = builder_before(yield);
  Op *op = build_op(&builder, count ? identity : OP_TF_NoOp, yield->operands,
                    types_of(scratch, yield->operands), NO_ATTRS);
  op_set_operands(yield, op->results);
}

static Values outside_controls(Arena *scratch, const OpSet *islands) {
  Values controls = {0};
  PtrMap seen = {.arena = scratch};
  FOR_EACH(island, islands->list)
    FOR_EACH(control, island->operands)
      if (!op_set_has(islands, control->op) && map_add(&seen, control))
        vec_push(scratch, &controls, control);
  return controls;
}

Op *islands_merge(Arena *scratch, Ops islands, Op *anchor) {
  OpSet members = op_set_of(scratch, islands);
  Builder builder = builder_before(anchor);
  builder.loc = anchor->loc;
  Op *merged = build_island(&builder, NO_TYPES, outside_controls(scratch, &members));
  Block *body = op_body(merged, 0);
  Values yielded = {0};
  FOR_EACH(island, islands) {
    Op *yield = island_yield(island);
    FOR_EACH(output, node_outputs(island)) {
      Value *inner = op_operand(yield, output->index), *outer = NULL;
      FOR_USES(use, output) {
        bool is_inside = op_set_has(&members, op_ancestor_in(use->op, anchor->block));
        if (!is_inside && !outer) {
          outer = op_insert_result(merged, yielded.count, output->type);
          vec_push(scratch, &yielded, inner);
        }
        op_set_operand(use->op, use_index(use), is_inside ? inner : outer);
      }
    }
    block_splice(body, NULL, op_body(island, 0)->first, yield);
  }
  Builder inside = builder_at_end(body, vec_last(islands)->loc);
  build_op(&inside, OP_TF_EXECUTOR_yield, yielded, NO_TYPES, NO_ATTRS);
  FOR_EACH(island, islands) {
    value_replace_uses(node_control(island), node_control(merged));
    op_erase(island);
  }
  return merged;
}

void island_split(Arena *scratch, Op *island) {
  island_fill_if_empty(scratch, island);
  if (island_wrapped_op(island)) return;
  Builder builder = builder_before(island);
  Values controls = {0};
  FOR_EACH(op, body_ops(scratch, op_body(island, 0)))
    vec_push(scratch, &controls, node_control(island_wrap(&builder, op, island->operands)));
  if (node_control(island)->uses)
    value_replace_uses(node_control(island), node_control(build_barrier(&builder, controls)));
  FOR_EACH(output, node_outputs(island))
    value_replace_uses(output, op_operand(island_yield(island), output->index));
  op_erase(island);
}

static bool wrong_form(const Op *op, const char *reason) {
  return op_report(op, SEVERITY_ERROR,
                   "functions must be of a single Graph with single op Islands: %s", reason);
}

bool check_island_per_op(const Op *func) {
  if (!region_has_one_block(op_region(func, 0)))
    return wrong_form(func, "only single block functions are supported");
  Op *graph = op_body(func, 0)->first;
  if (graph->id != OP_TF_EXECUTOR_graph)
    return wrong_form(graph, "first op in function is not a tf_executor.graph");
  if (!func_graph(func))
    return wrong_form(func, "function does not only contain a single tf_executor.graph");
  FOR_OPS(node, op_body(graph, 0))
    if (node->id == OP_TF_EXECUTOR_island && !island_wrapped_op(node))
      return wrong_form(node, "tf_executor.island must perfectly wrap a single op");
  return true;
}
