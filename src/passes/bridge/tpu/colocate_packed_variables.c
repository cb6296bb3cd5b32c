// A packed variable has a copy on each replica's device, which is where it must be accessed.
//
//   tf_device.replicate(%packed as %v) {          "tf_device.launch"() <{device = "..._CORE_0"}> ({
//     "tf.ReadVariableOp"(%v) ...           =>      "tf.ReadVariableOp"(%v) ...
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static void colocate_packed_accesses(Arena *arena, const Op *replicate) {
  Str core = core_alias(replicate->context, 0);
  if (!dict_get(op_attr(replicate, "devices"), core.data)) return;
  Values args = op_body(replicate, 0)->args;
  int first = replicate_replicated_arg_count(replicate);
  Values handles = SUBLIST(args, first, args.count - first);
  OpSet accesses = op_set(arena);
  for (int i = 0; i < handles.count; i++) {
    FOR_USES(use, handles.items[i]) {
      if (use->op->id == OP_TF_Identity) vec_push(arena, &handles, op_result(use->op, 0));
      if (use->op->id == OP_TF_ReadVariableOp || use->op->id == OP_TF_AssignVariableOp)
        op_set_add(&accesses, use->op);
    }
  }
  FOR_EACH(op, accesses.list)
    if (!op_enclosing(op, OP_TF_DEVICE_launch)) launch_wrap(op, core);
}

static bool run_colocate_composite_resource_ops(PassRun *run) {
  FOR_EACH(replicate, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_replicate))
    colocate_packed_accesses(run->scratch, replicate);
  return true;
}

const Pass colocate_composite_resource_ops_pass = {
    .name = "tf-tpu-colocate-composite-resource-ops",
    .summary = "Access packed variables on the device of each replica",
    .anchor = ON_FUNCTIONS,
    .run = run_colocate_composite_resource_ops,
};
