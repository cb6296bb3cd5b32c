// Moves the reads and writes of variables out of device clusters, so that a cluster is a function
// of values. A variable that anything else in the cluster uses stays inside.
//
//   "tf_device.cluster"() ({                          %0 = "tf.ReadVariableOp"(%v)
//     %0 = "tf.ReadVariableOp"(%v)                    %2 = "tf_device.cluster"() ({
//     %1 = "tf.Neg"(%0)                         =>      %1 = "tf.Neg"(%0)
//     "tf.AssignVariableOp"(%v, %1)                     tf_device.return %1 })
//     tf_device.return })                             "tf.AssignVariableOp"(%v, %2)
#include "dialects/tf_device/tf_device.h"
#include "passes/tf/resources/lifting.h"

static bool lift_from_clusters(PassRun *run) {
  Lifter lifter = lifter_for(run->scratch, run->op, true);
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    if (!untangle_handles(&lifter, func)) return false;
  }
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster)) {
    device_op_drop_surplus_results(run->scratch, cluster);
    if (!lift_from_control_flow(&lifter, op_body(cluster, 0)) ||
        !lift_from_regions(&lifter, cluster))
      return false;
  }
  return true;
}

static bool lift_in_main(PassRun *run) {
  Op *main = symbol_find(run->op, str("main"));
  if (!op_is(main, OP_FUNC_func)) return true;
  if (!func_return(main)) return op_error(main, "expects one block that ends in a return");
  Lifter lifter = lifter_for(run->scratch, run->op, false);
  return untangle_handles(&lifter, main) && lift_from_control_flow(&lifter, func_body(main));
}

const Pass tf_resource_op_lifting_pass = {
    .name = "tf-resource-op-lifting",
    .summary = "Move the reads and writes of variables out of device clusters",
    .anchor = ON_MODULES,
    .run = lift_from_clusters,
};

const Pass tf_resource_op_lifting_for_main_function_pass = {
    .name = "tf-resource-op-lifting-for-main-function",
    .summary = "Move the reads and writes of variables out of the control flow of main",
    .anchor = ON_MODULES,
    .run = lift_in_main,
};
