// Reads a variable of the host once for all replicas.
//
//   tf_device.replicate {n = 2} {              %0 = "tf.ReadVariableOp"(%v)
//     %0 = "tf.ReadVariableOp"(%v) ...   =>    tf_device.replicate {n = 2} { ...
#include "analysis/dataflow.h"
#include "dialects/tf/device_name.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool is_on_host(const Value *handle) {
  return device_has_type(handle->op ? tf_device(handle->op) : argument_device(handle), "CPU");
}

static void hoist_reads(Arena *arena, Op *replicate) {
  PtrMap touched = {.arena = arena};
  FOR_EACH(op, ops_preorder(arena, replicate)) {
    if (op->id != OP_TF_ReadVariableOp) {
      FOR_EACH(operand, op->operands)
        if (tf_is_resource(operand->type)) map_add(&touched, operand);
      continue;
    }
    Value *handle = op_operand(op, 0);
    if (op_parent(op) == replicate && is_defined_above(handle, replicate) && is_on_host(handle) &&
        !map_has(&touched, handle))
      op_move_before(op, replicate);
  }
}

static bool run_hoist_broadcast_read(PassRun *run) {
  FOR_EACH(replicate, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_replicate))
    hoist_reads(run->scratch, replicate);
  return true;
}

const Pass hoist_broadcast_read_pass = {
    .name = "tf-hoist-broadcast-read",
    .summary = "Move the reads of host variables out of a replicate",
    .anchor = ON_FUNCTIONS,
    .run = run_hoist_broadcast_read,
};
