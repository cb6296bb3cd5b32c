// Makes a plain call of each op that would gather concurrent requests into a batch. Its function
// treats each row by itself, so a batch of one request gives the same results.
//
//   "tf.BatchFunction"(%x, %w) {f = @g, ...}    =>    "tf.StatefulPartitionedCall"(%x, %w) {f = @g}
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

static bool run_unbatch_calls(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TF_BatchFunction)) {
    Builder builder = builder_before(op);
    Op *call =
        tf_partitioned_call(&builder, OP_TF_StatefulPartitionedCall, symbol_ref(op_callee(op, "f")),
                            op->operands, types_of(run->scratch, op->results));
    op_replace(op, call->results);
  }
  return true;
}

const Pass tf_unbatch_calls_pass = {
    .name = "tf-unbatch-calls",
    .summary = "Turn each tf.BatchFunction into a call of its function",
    .anchor = ON_FUNCTIONS,
    .run = run_unbatch_calls,
};
