// Moves the body of each cluster or launch into a function, whose arguments are what it captures.
//
//   %r = "tf_device.cluster"() ({
//     %0 = "tf.Abs"(%x) ...          =>    %r = "tf_device.cluster_func"(%x) <{func = @_func}>
#include "passes/bridge/device/markers.h"
#include "passes/tf/control_flow/outline.h"
#include "rewrite/pass.h"

static void outline(Arena *arena, Op *op, OpId call_kind) {
  Values inputs = captured_values(arena, op->regions);
  Types results = types_of(arena, op->results);
  Str name = op_has_attr(op, OUTLINED_NAME_ATTR) ? op_string(op, OUTLINED_NAME_ATTR) : str("_func");
  Op *func = outline_region(arena, op_region(op, 0), name.data, inputs);
  symbol_insert(symbol_table_of(op), func, NULL);

  Builder builder = builder_before(op);
  Attr attrs = dict_with(dict_with(op->attrs, OUTLINED_NAME_ATTR, NULL), "func", symbol_ref(func));
  op_replace(op, build_op(&builder, call_kind, inputs, results, attrs->entries)->results);
}

static bool outline_all(PassRun *run, OpId kind, OpId call_kind) {
  FOR_EACH(op, ops_postorder(run->scratch, run->op))
    if (op->id == kind) outline(run->scratch, op, call_kind);
  return true;
}

static bool run_cluster_outlining(PassRun *run) {
  return outline_all(run, OP_TF_DEVICE_cluster, OP_TF_DEVICE_cluster_func);
}

static bool run_launch_outlining(PassRun *run) {
  return outline_all(run, OP_TF_DEVICE_launch, OP_TF_DEVICE_launch_func);
}

const Pass cluster_outlining_pass = {
    .name = "tf-device-cluster-outlining",
    .summary = "Move the body of each cluster into a function",
    .anchor = ON_MODULES,
    .run = run_cluster_outlining,
};

const Pass launch_outlining_pass = {
    .name = "tf-device-launch-outlining",
    .summary = "Move the body of each launch into a function",
    .anchor = ON_MODULES,
    .run = run_launch_outlining,
};
