// Makes a cluster take the old value of each variable that it writes, so that the two can share a
// buffer.
//
//   %0 = "tf_device.cluster_func"()          %old = "tf.ReadVariableOp"(%v)
//   "tf.AssignVariableOp"(%v, %0)      =>    %0 = "tf_device.cluster_func"(%old) ...
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

// The value that tf-xla-broadcast hands to the first replica, or else the value itself.
static Value *before_broadcast(Value *value) {
  Op *identity = launch_wrapped_op(value->op);
  Value *arg = op_is(identity, OP_TF_Identity) ? op_operand(identity, 0) : value;
  Op *replicate = arg == value ? NULL : replicate_of_arg(arg);
  return replicate ? replicate_arg_operand(replicate, arg->index, 0) : value;
}

static void add_reads(Arena *arena, Op *cluster) {
  PtrMap settled = {.arena = arena}, written = {.arena = arena};
  FOR_EACH(operand, cluster->operands) {
    Op *read = defined_by(before_broadcast(operand), OP_TF_ReadVariableOp);
    if (read) map_add(&settled, op_operand(read, 0));
  }
  FOR_EACH(user, op_users(arena, cluster))
    if (user->id == OP_TF_AssignVariableOp && !map_add(&written, op_operand(user, 0)))
      map_add(&settled, op_operand(user, 0));
  Op *func = op_callee(cluster, "func");
  Builder builder = builder_before(parallel_or_self(cluster));
  FOR_EACH(result, cluster->results) {
    Op *assign = sole_user(result);
    if (!op_is(assign, OP_TF_AssignVariableOp) || map_has(&settled, op_operand(assign, 0)) ||
        !value_dominates(op_operand(assign, 0), cluster))
      continue;
    op_add_operand(cluster, build(&builder, OP_TF_ReadVariableOp, VALUES(op_operand(assign, 0)),
                                  result->type, NO_ATTRS));
    func_insert_arg(func, func_type(func)->inputs.count, result->type);
  }
}

static bool run_resource_read_for_write(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster_func))
    add_reads(run->scratch, cluster);
  return true;
}

const Pass resource_read_for_write_pass = {
    .name = "tf-tpu-resource-read-for-write",
    .summary = "Make clusters read the variables that they write",
    .anchor = ON_MODULES,
    .run = run_resource_read_for_write,
};
