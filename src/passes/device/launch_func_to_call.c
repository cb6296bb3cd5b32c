// Turns each launch_func into a call on its device.
//
//   "tf_device.launch_func"(%x) <{device = "GPU:0", func = @f}>
//     =>    "tf.PartitionedCall"(%x) <{f = @f}> {device = "GPU:0"}
#include "passes/device/markers.h"
#include "rewrite/pass.h"

static bool run_launch_func_to_call(PassRun *run) {
  Attr empty = attr_string(run->context, "");
  FOR_EACH(launch, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_launch_func)) {
    Builder builder = builder_before(launch);
    Op *call = build_op(
        &builder, OP_TF_PartitionedCall, launch->operands, types_of(run->scratch, launch->results),
        ATTRS({"f", op_attr(launch, "func")}, {"device", op_attr(launch, "device")},
              {"config", empty}, {"config_proto", empty}, {"executor_type", empty}));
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
