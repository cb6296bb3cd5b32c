// Marks the argument of a cluster's function whose buffer a result may reuse: both are one
// variable.
//
//   %0 = "tf.ReadVariableOp"(%v)
//   %1 = "tf_device.cluster_func"(%0) <{func = @f}>   =>   @f(%arg0 {tf.aliasing_output = 0})
//   "tf.AssignVariableOp"(%v, %1)
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

enum { AMBIGUOUS = INT32_MAX };

static void note_position(PtrMap *positions, const Value *handle, int position) {
  map_put_index(positions, handle, map_has(positions, handle) ? AMBIGUOUS : position);
}

static void mark_aliases(Arena *arena, const Op *cluster) {
  PtrMap written_by = {.arena = arena}, read_as = {.arena = arena};
  FOR_EACH(result, cluster->results) {
    Op *assign = sole_user(parallel_result_of(result));
    if (op_is(assign, OP_TF_AssignVariableOp))
      note_position(&written_by, op_operand(assign, 0), result->index);
  }
  for (int i = 0; i < cluster->operands.count; i++) {
    Op *read = defined_by(op_operand(cluster, i), OP_TF_ReadVariableOp);
    if (read) note_position(&read_as, op_operand(read, 0), i);
  }
  Op *func = op_callee(cluster, "func");
  Attrs dicts = {0};
  FOR_EACH(operand, cluster->operands) {
    Attr dict = func_arg_attrs(func, dicts.count);
    Op *read = value_has_one_use(operand) ? defined_by(operand, OP_TF_ReadVariableOp) : NULL;
    int64_t output = read ? map_get_index(&written_by, op_operand(read, 0)) : -1;
    if (output >= 0 && output != AMBIGUOUS && !dict_get(dict, ALIASING_ATTR) &&
        map_get_index(&read_as, op_operand(read, 0)) != AMBIGUOUS)
      dict = dict_with(dict, ALIASING_ATTR, attr_i64(func->context, output));
    vec_push(arena, &dicts, dict);
  }
  func_set_all_arg_attrs(func, dicts);
}

static bool run_mark_input_output_aliases(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster_func))
    mark_aliases(run->scratch, cluster);
  return true;
}

const Pass mark_input_output_aliases_pass = {
    .name = "tf-device-mark-input-output-aliases",
    .summary = "Mark the arguments and results of clusters that are one variable",
    .anchor = ON_MODULES,
    .run = run_mark_input_output_aliases,
};
