// Moves each region of a parallel_execute into a function, which the runtime gives a thread.
//
//   "tf_device.parallel_execute"() ({ "tf.A"(%x) ... }, { "tf.B"(%y) ... })
//     =>    "exec.parallel"(%x, %y) <{callees = [@branch, @branch_0]}>
#include "dialects/exec/ids.h"
#include "passes/bridge/virtual/virtual.h"
#include "passes/tf/control_flow/outline.h"
#include "rewrite/pass.h"

static void outline_branches(Arena *arena, Op *parallel) {
  Values arguments = {0};
  Attrs callees = {0};
  FOR_EACH(region, parallel->regions) {
    Values captured = sink_constants(arena, LIST_OF(Regions, Region *, region));
    Op *func = outline_region(arena, region, "branch", captured);
    symbol_insert(symbol_table_of(parallel), func, NULL);
    vec_extend(arena, &arguments, captured);
    vec_push(arena, &callees, symbol_ref(func));
  }
  Builder builder = builder_before(parallel);
  Op *op = build_op(&builder, OP_EXEC_parallel, arguments, types_of(arena, parallel->results),
                    ATTRS({"callees", attr_array(builder.context, callees)},
                          {"replicas", op_attr(parallel, REPLICAS_ATTR)}));
  op_replace(parallel, op->results);
}

static bool run_outline_branches(PassRun *run) {
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (op->id != OP_TF_DEVICE_parallel_execute) continue;
    if (op->regions.count > MAX_VIRTUAL_DEVICES)
      return op_error(op, "has more than %d regions", MAX_VIRTUAL_DEVICES);
    outline_branches(run->scratch, op);
  }
  return true;
}

const Pass outline_branches_pass = {
    .name = "exec-outline-branches",
    .summary = "Move what runs at once into functions for the runtime's threads",
    .anchor = ON_MODULES,
    .run = run_outline_branches,
};
