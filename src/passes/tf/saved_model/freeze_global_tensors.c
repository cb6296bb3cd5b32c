// Turns immutable global tensors into constants where they are read, and removes their handles.
//
//   func.func @f(%v {tf_saved_model.bound_input = @v}) {    =>    func.func @f() {
//     %0 = "tf.ReadVariableOp"(%v)                                  %0 = "tf.Const"()
#include "dialects/tf/tf.h"
#include "passes/tf/saved_model/handles.h"
#include "rewrite/pass.h"

// What a reader gives for a variable that always holds `value`.
static Value *frozen_result(Builder *builder, const Op *reader, Attr value) {
  Type type = result_type(reader, 0);
  if (reader->id == OP_TF_VarIsInitializedOp)
    return tf_cast_if_needed(builder, tf_const_int(builder, DT_BOOL, true), type);
  Value *constant = tf_const(builder, value);
  if (reader->id == OP_TF_VariableShape)
    return build(builder, OP_TF_Shape, VALUES(constant), type, NO_ATTRS);
  if (reader->id == OP_TF_ResourceGatherNd)
    return build(builder, OP_TF_GatherNd, VALUES(constant, op_operand(reader, 1)), type, NO_ATTRS);
  if (reader->id == OP_TF_ResourceGather) {
    Value *axis = tf_const_int(builder, DT_I64, op_int(reader, "batch_dims"));
    return build(builder, OP_TF_GatherV2, VALUES(constant, op_operand(reader, 1), axis), type,
                 ATTRS({"batch_dims", op_attr(reader, "batch_dims")}));
  }
  // The type of what a function returns cannot simply change.
  FOR_USES(use, op_result(reader, 0)) {
    if (!op_in_dialect(use->op, "tf") || op_has_trait(use->op, TRAIT_TERMINATOR))
      return tf_cast_if_needed(builder, constant, type);
  }
  return constant;
}

static void freeze(HandleClass *class, Attr value) {
  FOR_EACH(reader, class->readers) {
    Builder builder = builder_before(reader);
    if (reader->results.count)
      value_replace_uses(op_result(reader, 0), frozen_result(&builder, reader, value));
    op_erase(reader);
  }
  class->is_discarded = true;
}

static bool run_freeze_global_tensors(PassRun *run) {
  if (!is_saved_model(run->op)) return true;
  bool allows_rest = option_flag(run, "allow-mutable-tensors"), has_rest = false;
  Handles *handles = trace_handles(run->scratch, run->op);
  Ops frozen = {0};
  FOR_OPS(global, op_body(run->op, 0)) {
    if (global->id != OP_TF_SAVED_MODEL_global_tensor) continue;
    const HandleClass *class = global_handles(handles, global);
    bool is_mutable = op_has_attr(global, "is_mutable");
    if (is_mutable && !allows_rest)
      return op_report(global, SEVERITY_ERROR,
                       "is not immutable, try removing mutable variables in your model since "
                       "mutable variables are currently not supported through this pass");
    if (!is_mutable && class && class->writer && class->globals.count == 1)
      return op_error(class->writer, "may write an immutable bound input");
    if (!is_mutable && class && class->globals.count == 1 && !class->has_other_source &&
        op_has_attr(global, "value"))
      vec_push(run->scratch, &frozen, global);
    else
      has_rest = true;
  }
  if (has_rest && !allows_rest)
    return op_report(run->op, SEVERITY_ERROR, "could not freeze all global tensors in the module");
  FOR_EACH(global, frozen) freeze(global_handles(handles, global), op_attr(global, "value"));
  erase_discarded_handles(handles);
  FOR_EACH(global, frozen) op_erase(global);
  return true;
}

const Pass freeze_global_tensors_pass = {
    .name = "tf-saved-model-freeze-global-tensors",
    .summary = "Turn immutable global tensors into constants",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS({"allow-mutable-tensors", OPTION_FLAG, NULL,
                             "Leave what cannot be frozen, instead of failing", NULL}),
    .run = run_freeze_global_tensors,
};
