// Declares that loops keep the shapes of their variables, as XLA requires of them anyway. For any
// other loop this may be untrue: `tf-shape-inference{solve-loops}` assumes nothing.
//
//   "tf.While"(%x) {shape_invariant, ...}    =>    "tf.While"(%x) {...}
#include "dialects/tf_device/ids.h"
#include "passes/tf/control_flow/editing.h"

static bool drop_everywhere(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (is_loop(op)) op_set_attr(op, "shape_invariant", NULL);
  }
  return true;
}

static bool drop_in_clusters(PassRun *run) {
  Ops pending = ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster);
  PtrMap seen = {.arena = run->scratch};
  while (pending.count) {
    Op *root = vec_pop(&pending);
    FOR_NESTED_OPS(op, root) {
      if (is_loop(op)) op_set_attr(op, "shape_invariant", NULL);
      FOR_EACH(callee, tf_callees(run->scratch, op)) {
        if (map_add(&seen, callee)) vec_push(run->scratch, &pending, callee);
      }
    }
  }
  return true;
}

const Pass tf_drop_while_shape_invariant_pass = {
    .name = "tf-drop-while-shape-invariant",
    .summary = "Assume that all loops keep the shapes of their variables",
    .anchor = ON_FUNCTIONS,
    .run = drop_everywhere,
};

const Pass tf_drop_while_shape_invariant_in_device_cluster_pass = {
    .name = "tf-drop-while-shape-invariant-in-device-cluster",
    .summary = "Assume that the loops that clusters run keep the shapes of their variables",
    .anchor = ON_FUNCTIONS,
    .run = drop_in_clusters,
};
