// Erases the identities in clusters, and in the functions that they reach.
//
//   "tf_device.cluster"() ({ %0 = "tf.Identity"(%x) ... "tf.Abs"(%0)    =>    "tf.Abs"(%x)
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool run_identity_pruning(PassRun *run) {
  Arena *arena = run->scratch;
  OpSet roots = op_set_of(arena, ops_of_kind(arena, run->op, OP_TF_DEVICE_cluster));
  for (int i = 0; i < roots.list.count; i++) {
    FOR_EACH(func, referenced_funcs(arena, roots.list.items[i])) op_set_add(&roots, func);
    FOR_EACH(op, ops_postorder(arena, roots.list.items[i]))
      if (op->id == OP_TF_Identity || op->id == OP_TF_IdentityN) op_replace(op, op->operands);
  }
  return true;
}

const Pass identity_pruning_pass = {
    .name = "tf-tpu-identity-pruning",
    .summary = "Erase the identities in TPU computations",
    .anchor = ON_MODULES,
    .run = run_identity_pruning,
};
