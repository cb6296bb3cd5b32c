// Copies the constants that a cluster captures into it, so that they are compiled as constants.
//
//   %c = "tf.Const"()                                   "tf_device.cluster"() ({
//   "tf_device.cluster"() ({ "tf.Abs"(%c) ...    =>       %c = "tf.Const"()
//                                                         "tf.Abs"(%c) ...
#include "passes/bridge/device/markers.h"
#include "passes/tf/control_flow/outline.h"
#include "rewrite/pass.h"

static bool run_constant_sinking(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster)) {
    Values captured = captured_values(run->scratch, cluster->regions);
    sink_constants(run->scratch, cluster->regions);
    FOR_EACH(value, captured)
      if (!value->uses) op_erase(value->op);
  }
  return true;
}

const Pass constant_sinking_pass = {
    .name = "tf-device-constant-sinking",
    .summary = "Copy captured constants into clusters",
    .anchor = ON_FUNCTIONS,
    .run = run_constant_sinking,
};
