// Gives each use of an empty list a list of its own, so that each may get its own element shape.
//
//   %0 = "tf.TensorListReserve"(...)          %0 = "tf.TensorListReserve"(...)
//   "tf.WhileRegion"(%0, %0)            =>    %1 = "tf.TensorListReserve"(...)
//                                             "tf.WhileRegion"(%1, %0)
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

static bool run_replicate_list_initializers(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->id != OP_TF_TensorListReserve && op->id != OP_TF_EmptyTensorList) continue;
    Builder builder = builder_before(op);
    FOR_USES(use, op_result(op, 0))
      op_set_operand(use->op, use_index(use),
                     op_result(builder_insert(&builder, op_clone(op, NULL)), 0));
  }
  return true;
}

const Pass replicate_list_initializers_pass = {
    .name = "tf-replicate-tensor-list-init-ops",
    .summary = "Give each use of an empty list its own list",
    .anchor = ON_FUNCTIONS,
    .run = run_replicate_list_initializers,
};
