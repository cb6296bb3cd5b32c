// Once its function is bridged, and so names its own device, a call for a TPU is an ordinary call.
//
//   "tf.TPUPartitionedCall"(%x, %ordinal) {f = @f}    =>    "tf.StatefulPartitionedCall"(%x) {f =
//   @f}
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

static bool run(PassRun *run) {
  FOR_EACH(call, ops_of_kind(run->scratch, run->op, OP_TF_TPUPartitionedCall)) {
    Builder builder = builder_before(call);
    op_replace(call,
               tf_partitioned_call(&builder, OP_TF_StatefulPartitionedCall, op_attr(call, "f"),
                                   tf_call_arguments(call), types_of(run->scratch, call->results))
                   ->results);
  }
  FOR_EACH(selector, ops_of_kind(run->scratch, run->op, OP_TF_TPUOrdinalSelector))
    if (op_is_unused(selector)) op_erase(selector);
  return true;
}

const Pass unpartition_calls_pass = {
    .name = "trestle-tpu-unpartition-calls",
    .summary = "Turn each tf.TPUPartitionedCall of a bridged function into a plain call",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
