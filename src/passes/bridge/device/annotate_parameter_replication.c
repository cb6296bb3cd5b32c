// Marks the arguments of a replicated cluster's function that are equal in all replicas.
//
//   tf_device.replicate {n = 2} {
//     "tf_device.cluster_func"(%outer) <{func = @f}>
//       =>    func.func @f(%arg0: ... {mhlo.is_same_data_across_replicas})
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static Value *origin(Value *value) {
  while (op_is(value->op, OP_TF_Identity) || op_is(value->op, OP_TF_ReadVariableOp))
    value = op_operand(value->op, 0);
  return value;
}

static void annotate(Arena *arena, const Op *cluster, const Op *replicate) {
  bool *is_mirrored = NEW_ARRAY(arena, bool, op_body(replicate, 0)->args.count);
  FOR_EACH(index, op_ints(arena, replicate, MIRRORED_ATTR))
    if (index >= 0 && index < op_body(replicate, 0)->args.count) is_mirrored[index] = true;
  Op *func = op_callee(cluster, "func");
  Attrs dicts = {0};
  FOR_EACH(operand, cluster->operands) {
    Value *value = origin(operand);
    bool is_same = replicate_of_arg(value) == replicate ? is_mirrored[value->index]
                                                        : is_defined_above(value, replicate);
    Attr dict = func_arg_attrs(func, dicts.count);
    vec_push(arena, &dicts,
             is_same ? dict_with(dict, SAME_DATA_ATTR, attr_bool(func->context, true)) : dict);
  }
  func_set_all_arg_attrs(func, dicts);
}

static bool run_annotate_parameter_replication(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster_func)) {
    Op *replicate = op_enclosing(cluster, OP_TF_DEVICE_replicate);
    if (replicate) annotate(run->scratch, cluster, replicate);
  }
  return true;
}

const Pass annotate_parameter_replication_pass = {
    .name = "tf-annotate-parameter-replication",
    .summary = "Mark the arguments of clusters that are equal in all replicas",
    .anchor = ON_MODULES,
    .run = run_annotate_parameter_replication,
};
