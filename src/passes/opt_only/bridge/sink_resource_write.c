// Writes a result of a parallel_execute to its variable within the region that makes it.
//
//   %r = "tf_device.parallel_execute"() ({          "tf_device.parallel_execute"() ({
//     %0 = ...                                =>      %0 = ...
//   "tf.AssignVariableOp"(%v, %r)                     "tf.AssignVariableOp"(%v, %0) ...
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool is_ready_for(const Value *handle, const Op *parallel) {
  return !handle->op || handle->op->block != parallel->block || op_is_before(handle->op, parallel);
}

static void sink_writes(Arena *arena, Op *parallel) {
  bool *sunk = NEW_ARRAY(arena, bool, parallel->results.count);
  int position = 0;
  FOR_EACH(region, parallel->regions) {
    Op *end = region->first->last;
    int start = position;
    FOR_EACH(value, end->operands) {
      Op *assign = sole_user(op_result(parallel, position));
      if (op_is(assign, OP_TF_AssignVariableOp) && assign->block == parallel->block &&
          is_ready_for(op_operand(assign, 0), parallel)) {
        op_set_operand(assign, 1, value);
        op_move_before(assign, end);
        sunk[position] = true;
      }
      position++;
    }
    op_erase_operands(end, sunk + start);
  }
  op_erase_results(parallel, sunk);
}

static bool run_sink_resource_write(PassRun *run) {
  FOR_EACH(parallel, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_parallel_execute))
    sink_writes(run->scratch, parallel);
  return true;
}

const Pass sink_resource_write_pass = {
    .name = "tf-tpu-parallel-execute-sink-resource-write",
    .summary = "Move the writes of results into their parallel_execute",
    .anchor = ON_FUNCTIONS,
    .run = run_sink_resource_write,
};
