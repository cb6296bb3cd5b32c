// Erases the variables that the module only ever assigns. No caller can see them.
//
//   %0 = "tf.VarHandleOp"() <{shared_name = "step"}>
//   "tf.AssignVariableOp"(%0, %x)                       =>   nothing
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

static bool drop_unread(PassRun *run) {
  Ops handles = ops_of_kind(run->scratch, run->op, OP_TF_VarHandleOp);
  StrMap read = {{.arena = run->scratch}};
  FOR_EACH(handle, handles)
    FOR_USES(use, op_result(handle, 0))
      if (use->op->id != OP_TF_AssignVariableOp || use_index(use) != 0)
        strmap_put(&read, op_string(handle, "shared_name"), handle);
  FOR_EACH(handle, handles) {
    if (strmap_get(&read, op_string(handle, "shared_name"))) continue;
    FOR_USES(use, op_result(handle, 0)) op_erase(use->op);
    op_erase(handle);
  }
  return true;
}

const Pass tf_drop_unread_variables_pass = {
    .name = "tf-drop-unread-variables",
    .summary = "Erase variables that are assigned and never read",
    .anchor = ON_MODULES,
    .run = drop_unread,
};
