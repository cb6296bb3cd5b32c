// A split without a device joins the colocation group of its input.
//
//   %0 = "tf.IteratorGetNext"() {_class = ["loc:@it"]}
//   "tf.Split"(%axis, %0)    =>    "tf.Split"(%axis, %0) {_class = ["loc:@it"]}
#include "dialects/tf/tf.h"
#include "dialects/tf_executor/tf_executor.h"
#include "rewrite/pass.h"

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
