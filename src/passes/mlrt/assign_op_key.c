// Numbers the ops that become kernels. The runtime keeps each kernel, and its measured cost, under
// that key.
//
//   tf.AddV2(%a, %b)    =>    tf.AddV2(%a, %b) {__op_key = 0 : i32}
#include "passes/mlrt/mlrt.h"

static bool assign_op_keys(PassRun *run) {
  int64_t next = 0;
  FOR_NESTED_OPS(op, run->op)
    if (runs_as_kernel(op)) op_set_attr(op, OP_KEY_ATTR, attr_i32(run->context, next++));
  return true;
}

const Pass tf_mlrt_assign_op_key_pass = {
    .name = "tf-mlrt-assign-op-key",
    .summary = "Number the ops that become kernels",
    .anchor = ON_MODULES,
    .run = assign_op_keys,
};
