// Removes the attributes that mean nothing once an op is in a cluster.
//
//   "tf.Abs"(%x) {_replication_info = "c", _class = [...], device = "/CPU:0"}    =>    "tf.Abs"(%x)
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool run_cleanup_cluster_attributes(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster)) {
    FOR_NESTED_OPS(op, cluster) {
      if (op->id == OP_TF_DEVICE_cluster) continue;
      op_set_attr(op, REPLICATION_ATTR, NULL);
      op_set_attr(op, COMPILE_DEVICE_ATTR, NULL);
      op_set_attr(op, "_class", NULL);
      if (op->id != OP_TF_DEVICE_launch && !is_replicated_core(tf_device(op)))
        op_set_attr(op, "device", NULL);
    }
  }
  return true;
}

const Pass cleanup_cluster_attributes_pass = {
    .name = "tf-tpu-cleanup-cluster-attributes",
    .summary = "Remove placement attributes from the ops in clusters",
    .anchor = ON_MODULES,
    .run = run_cleanup_cluster_attributes,
};
