// Lets the first replica alone make the last write to a variable that all replicas share.
//
//   tf_device.replicate {n = 2} {                %r:2 = tf_device.replicate {n = 2} { ... }
//     "tf.AssignVariableOp"(%v, %x) ...    =>    "tf.AssignVariableOp"(%v, %r#0)
#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool run_hoist_invariant_writes(PassRun *run) {
  Ops replicates = ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_replicate);
  if (!replicates.count) return true;
  SideEffects *effects = side_effects_analyze(run->scratch, run->op);
  FOR_EACH(replicate, replicates) {
    Op *after = replicate->next;
    FOR_OPS(op, op_body(replicate, 0)) {
      if (op->id != OP_TF_AssignVariableOp || !is_defined_above(op_operand(op, 0), replicate) ||
          effect_successors(effects, op).count)
        continue;
      op_set_operand(op, 1, device_op_yield(replicate, op_operand(op, 1)));
      op_insert(op, replicate->block, after);
    }
  }
  return true;
}

const Pass hoist_invariant_writes_pass = {
    .name = "tf-hoist-replicate-invariant-resource-writes",
    .summary = "Move the last writes to shared variables out of a replicate",
    .run = run_hoist_invariant_writes,
};
