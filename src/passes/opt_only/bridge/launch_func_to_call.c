// Turns each launch_func into a call on its device.
//
//   "tf_device.launch_func"(%x) <{device = "GPU:0", func = @f}>
//     =>    "tf.PartitionedCall"(%x) <{f = @f}> {device = "GPU:0"}
#include "passes/bridge/device/markers.h"
#include "passes/tf/control_flow/editing.h"
#include "rewrite/pass.h"

static bool run_launch_func_to_call(PassRun *run) {
  FOR_EACH(launch, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_launch_func)) {
    Builder builder = builder_before(launch);
    Op *call = tf_partitioned_call(&builder, OP_TF_PartitionedCall, op_attr(launch, "func"),
                                   launch->operands, types_of(run->scratch, launch->results));
    op_set_attr(call, "device", op_attr(launch, "device"));
    op_replace(launch, call->results);
  }
  return true;
}

const Pass launch_func_to_call_pass = {
    .name = "tf-device-convert-launch-func-to-tf-call",
    .summary = "Turn each launch_func into a call",
    .anchor = ON_MODULES,
    .run = run_launch_func_to_call,
};
