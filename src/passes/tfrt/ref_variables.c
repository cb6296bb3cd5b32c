// Turns TF1's reference variables into resource variables, where they are only read and assigned.
//
//   %v = "tf.VariableV2"() {shared_name = "v"}          %v = "tf.VarHandleOp"() {shared_name = "v"}
//   "tf.Assign"(%v, %x)                           =>    "tf.AssignVariableOp"(%v, %x)
#include "passes/tfrt/tfrt.h"

static bool can_convert(const Value *reference) {
  FOR_USES(use, reference) {
    const Op *user = use->op;
    if (user->id == OP_TF_Assign && use_index(use) == 0) {
      FOR_USES(next, op_result(user, 0))
        if (!op_in_dialect(next->op, "tf") || !op_is_pure(next->op)) return false;
    } else if (!op_in_dialect(user, "tf") || (!op_is_pure(user) && user->id != OP_TF_Assign)) {
      return false;
    }
    FOR_EACH(result, user->results)
      if (tf_is_ref(result->type) && user->id != OP_TF_Assign) return false;
  }
  return true;
}

static Value *build_read(Builder *builder, Value *handle, Type type, const Op *user) {
  return build(builder, OP_TF_ReadVariableOp, VALUES(handle), type,
               ATTRS({"device", op_attr(user, "device")}));
}

static void convert_variable(Op *variable) {
  Value *reference = op_result(variable, 0);
  Type type = tf_drop_ref(reference->type);
  Builder builder = builder_before(variable);
  Value *handle = build(&builder, OP_TF_VarHandleOp, NO_VALUES, tf_resource_type(type),
                        ATTRS({"container", op_attr(variable, "container")},
                              {"shared_name", op_attr(variable, "shared_name")},
                              {"device", op_attr(variable, "device")}));
  while (reference->uses) {
    Op *user = reference->uses->op;
    int index = use_index(reference->uses);
    builder = builder_before(user);
    if (user->id == OP_TF_Identity) {
      op_replace_with(user, build_read(&builder, handle, result_type(user, 0), user));
    } else if (user->id == OP_TF_Assign && index == 0) {
      op_set_attr(tf_assign_variable(&builder, handle, op_operand(user, 1)), "device",
                  op_attr(user, "device"));
      if (!op_is_unused(user))
        value_replace_uses(op_result(user, 0), build_read(&builder, handle, type, user));
      op_erase(user);
    } else {
      op_set_operand(user, index, build_read(&builder, handle, type, user));
    }
  }
  op_erase(variable);
}

// All the ops that name a variable are converted, or none.
static bool run_convert_ref_variables(PassRun *run) {
  Ops variables = ops_of_kind(run->scratch, run->op, OP_TF_VariableV2);
  PtrMap kept = {.arena = run->scratch};
  FOR_EACH(op, variables) {
    if (!op_string(op, "shared_name").size)
      return op_error(op, "unable to convert reference variables with empty shared_names.");
    if (!can_convert(op_result(op, 0))) map_add(&kept, op_attr(op, "shared_name"));
  }
  FOR_EACH(op, variables)
    if (!map_has(&kept, op_attr(op, "shared_name"))) convert_variable(op);
  return true;
}

const Pass convert_ref_variables_pass = {
    .name = "tfrt-convert-ref-variables",
    .summary = "Turn reference variables that are only read and assigned into resource variables",
    .anchor = ON_MODULES,
    .run = run_convert_ref_variables,
};
