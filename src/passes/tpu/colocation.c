// Places ops where the values that they take already are.
#include "analysis/dataflow.h"
#include "dialects/tf_executor/tf_executor.h"
#include "passes/device/markers.h"
#include "rewrite/pass.h"

// A packed variable has a copy on each replica's device, which is where it must be accessed.
//
//   tf_device.replicate(%packed as %v) {          "tf_device.launch"() <{device = "..._CORE_0"}> ({
//     "tf.ReadVariableOp"(%v) ...           =>      "tf.ReadVariableOp"(%v) ...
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

// A split without a device joins the colocation group of its input.
//
//   %0 = "tf.IteratorGetNext"() {_class = ["loc:@it"]}
//   "tf.Split"(%axis, %0)    =>    "tf.Split"(%axis, %0) {_class = ["loc:@it"]}
static bool run_colocate_splits(PassRun *run) {
  FOR_EACH(split, ops_of_kind(run->scratch, run->op, OP_TF_Split)) {
    FOR_EACH(operand, split->operands) {
      Op *producer = island_wrapped_op(operand->op);
      if (producer && !tf_device(split).size && !op_has_attr(split, "_class"))
        op_set_attr(split, "_class", op_attr(producer, "_class"));
    }
  }
  return true;
}

const Pass colocate_splits_pass = {
    .name = "tf-tpu-colocate-splits",
    .summary = "Colocate splits with their inputs",
    .anchor = ON_FUNCTIONS,
    .run = run_colocate_splits,
};
