// Numbers the ops of each function, and remarks on the order that their effects force.
//
//   %0 = "tf.ReadVariableOp"(%v)     // ID: 0, Successors: {1}
//   "tf.AssignVariableOp"(%v, %x)    // ID: 1, Predecessors: {0}
#include "analysis/functions.h"
#include "analysis/side_effects.h"
#include "dialects/func/func.h"
#include "rewrite/pass.h"

static void remark_on(const PtrMap *ids, const Op *op, const char *title, Ops ops) {
  Buffer text = {.arena = ids->arena};
  FOR_EACH(other, ops)
    buffer_printf(&text, "%s%d", text.size ? "," : "", (int)map_get_index(ids, other));
  op_report(op, SEVERITY_REMARK, "%s: {%s}", title, buffer_str(&text).data);
}

static Ops sinks(Arena *arena, const SideEffects *effects, const Block *block) {
  Ops found = {0};
  FOR_OPS(op, block)
    if (has_effects(effects, op) && !effect_successors(effects, op).count)
      vec_push(arena, &found, op);
  return found;
}

static bool run_report_side_effects(PassRun *run) {
  Arena *arena = run->scratch;
  SideEffects *effects = side_effects_analyze(arena, run->op);
  FOR_EACH(func, defined_funcs(arena, run->op)) {
    Ops ops = ops_postorder(arena, func);
    vec_push(arena, &ops, func);
    PtrMap ids = {.arena = arena};
    for (int i = 0; i < ops.count; i++) map_put_index(&ids, ops.items[i], i);
    FOR_EACH(op, ops) {
      Ops before = effect_predecessors(effects, op), after = effect_successors(effects, op);
      op_report(op, SEVERITY_REMARK, "ID: %d", (int)map_get_index(&ids, op));
      if (before.count) remark_on(&ids, op, "Predecessors", before);
      if (after.count) remark_on(&ids, op, "Successors", after);
      if (op->id == OP_FUNC_return) remark_on(&ids, op, "Sinks", sinks(arena, effects, op->block));
    }
  }
  return true;
}

const Pass report_side_effects_pass = {
    .name = "tf-test-side-effect-analysis",
    .summary = "Remark on the order that effects force on ops",
    .run = run_report_side_effects,
};
