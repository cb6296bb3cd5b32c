// Replaces each cluster by its ops.
//
//   %r = "tf_device.cluster"() ({ %0 = "tf.Abs"(%x) ...    =>    %r = "tf.Abs"(%x)
#include "dialects/tf_device/tf_device.h"
#include "rewrite/pass.h"

static bool run_inline_device_ops(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster))
    device_op_dissolve(cluster);
  return true;
}

const Pass inline_device_ops_pass = {
    .name = "tf-xla-inline-device-ops",
    .summary = "Replace clusters by their ops",
    .anchor = ON_MODULES,
    .run = run_inline_device_ops,
};
