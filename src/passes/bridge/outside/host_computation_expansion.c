// Moves to the host the casts and identities that only feed the host's ops at a cluster's head, so
// that their values need not go to the device and back.
//
//   %0 = "tf.Cast"(%input)                             =>    {_xla_outside_compilation = ""}
//   "tf.Print"(%0) {_xla_outside_compilation = "a"}
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool only_feeds_host(Arena *arena, const Op *op) {
  Ops users = op_users(arena, op);
  FOR_EACH(user, users)
    if (!is_marked_outside(user)) return false;
  return users.count > 0;
}

static void expand(Arena *arena, const Op *cluster) {
  OpSet head = op_set(arena);
  FOR_OPS(op, op_body(cluster, 0)) {
    bool fits = op->id == OP_TF_Cast || op->id == OP_TF_Identity || is_marked_outside(op);
    if (!fits) continue;
    FOR_EACH(input, op_inputs(arena, op))
      fits &= value_block(input) != op->block || op_set_has(&head, input->op);
    if (fits) op_set_add(&head, op);
  }
  while (head.list.count) {
    Op *op = vec_pop(&head.list);
    if (!is_marked_outside(op) && only_feeds_host(arena, op))
      op_set_attr(op, OUTSIDE_ATTR, attr_string(op->context, ""));
  }
}

static bool run_host_computation_expansion(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster))
    expand(run->scratch, cluster);
  return true;
}

const Pass host_computation_expansion_pass = {
    .name = "tf-tpu-host-computation-expansion",
    .summary = "Run on the host the casts that only feed it",
    .anchor = ON_FUNCTIONS,
    .run = run_host_computation_expansion,
};
