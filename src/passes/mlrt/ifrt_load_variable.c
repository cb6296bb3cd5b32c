// Lets a variable load while the ops before its first use run.
//
//   %key, %w = tf.IfrtLoadVariable(%v)          %key, %f = tf_mlrt.tf_ifrt_load_variable(%v)
//   ...                                   =>    ...
//   tf.MatMul(%x, %w)                           tf.MatMul(%x, tf_mlrt.tf_await(%f))
#include "passes/mlrt/mlrt.h"

static bool rewrite_loads(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TF_IfrtLoadVariable)) {
    Builder builder = builder_before(op);
    Op *load = build_op(&builder, OP_TF_MLRT_tf_ifrt_load_variable, op->operands,
                        TYPES(result_type(op, 0), mlrt_type(run->context, MLRT_FUTURE)),
                        op->attrs->entries);
    value_replace_uses(op_result(op, 0), op_result(load, 0));
    await_at_first_use(op_result(op, 1), op_result(load, 1));
    op_erase(op);
  }
  return true;
}

const Pass tf_mlrt_rewrite_ifrt_load_variable_pass = {
    .name = "tf-mlrt-rewrite-ifrt-load-variable",
    .summary = "Wait for a loading variable only where it is first used",
    .anchor = ON_MODULES,
    .run = rewrite_loads,
};
