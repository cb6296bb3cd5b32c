// Turns TF1's reference variables that are only read into resource variables.
//
//   %v = "tf.VariableV2"() {shared_name = "v"}          %v = "tf.VarHandleOp"() {shared_name = "v"}
//   %0 = "tf.Identity"(%v)                        =>    %0 = "tf.ReadVariableOp"(%v)
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

// Without a shared name, the variable's is that of the node which it, or its reader, is placed
// with.
static bool variable_name(Op *op, Str *name) {
  if ((*name = op_string(op, "shared_name")).size) return true;
  Attr classes = op_attr(op, "_class");
  FOR_USES(use, op_result(op, 0)) {
    if (!classes) classes = op_attr(use->op, "_class");
  }
  if (!attr_is(classes, ATTR_ARRAY))
    return op_error(op, "has no '_class' and 'shared_name' attributes");
  FOR_EACH(entry, classes->items) {
    Str text = entry->text;
    if (!str_consume(&text, "loc:@")) continue;
    if (name->size)
      return op_error(op, "expects only one named location in '_class' attribute, but got %s",
                      attr_text(classes));
    *name = text;
  }
  return name->size || op_error(op, "expects variable name in '_class' attribute, but got %s",
                                attr_text(classes));
}

static bool convert_variable(Op *op) {
  Value *reference = op_result(op, 0);
  FOR_USES(use, reference) {
    if (use->op->id != OP_TF_Identity)
      return op_error(op, "expects all users to be 'tf.Identity', but got user %s",
                      op_name(use->op));
  }
  Str name;
  if (reference->uses && !variable_name(op, &name)) return false;
  if (reference->uses) {
    Builder builder = builder_before(op);
    Value *handle = build(
        &builder, OP_TF_VarHandleOp, NO_VALUES, tf_resource_type(tf_drop_ref(reference->type)),
        ATTRS({"container", op_attr(op, "container")}, {"shared_name", attr_str(op->context, name)},
              {"device", op_attr(op, "device")}));
    FOR_USES(use, reference) op_set_kind(use->op, OP_TF_ReadVariableOp);
    value_replace_uses(reference, handle);
  }
  op_erase(op);
  return true;
}

static bool convert_references(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TF_VariableV2)) {
    if (!convert_variable(op)) return false;
  }
  return true;
}

const Pass tf_readonly_references_to_resources_pass = {
    .name = "tf-readonly-references-to-resources",
    .summary = "Turn reference variables that are only read into resource variables",
    .anchor = ON_FUNCTIONS,
    .run = convert_references,
};
