#include "passes/bridge/device/export.h"

#include "analysis/side_effects.h"

void mark_branch(Op *island, const Op *parent, char kind, int group, int branch) {
  Str outer = op_string(parent, PARALLEL_IDS_ATTR);
  Attr ids =
      attr_string(island->context, format(island->context->arena, "%.*s%s%c%d:%d", STR_ARG(outer),
                                          outer.size ? "," : "", kind, group, branch));
  FOR_OPS(op, op_body(island, 0))
    if (op->next || !op->previous) op_set_attr(op, PARALLEL_IDS_ATTR, ids);
}

void replace_by_parts(PassRun *run, Op *island, Ops parts, Values outputs) {
  for (int i = 0; i < outputs.count; i++)
    value_replace_uses(op_result(island, i), outputs.items[i]);
  if (node_control(island)->uses) {
    Values controls = {0};
    FOR_EACH(part, parts) vec_push(run->scratch, &controls, node_control(part));
    Builder builder = builder_before(island);
    Op *sink = build_island(&builder, NO_TYPES, controls);
    Builder inside = builder_at_end(op_body(sink, 0), island_yield(island)->loc);
    build_op(&inside, OP_TF_EXECUTOR_yield, NO_VALUES, NO_TYPES, NO_ATTRS);
    value_replace_uses(node_control(island), node_control(sink));
  }
  if (option_flag(run, LEGACY_EXPORT))
    FOR_EACH(part, parts)
      if (op_is_unused(part)) op_add_operand(island->block->last, node_control(part));
  op_erase(island);
}

void finish_islands(PassRun *run) {
  if (option_flag(run, LEGACY_EXPORT)) return;
  FOR_EACH(island, ops_of_kind(run->scratch, run->op, OP_TF_EXECUTOR_island))
    island_split(run->scratch, island);
}
