// Copies the constants that a cluster captures into it, so that they are compiled as constants.
//
//   %c = "tf.Const"()                                   "tf_device.cluster"() ({
//   "tf_device.cluster"() ({ "tf.Abs"(%c) ...    =>       %c = "tf.Const"()
//                                                         "tf.Abs"(%c) ...
#include "passes/device/markers.h"
#include "rewrite/pass.h"

static void sink_constants(Arena *arena, Op *cluster) {
  Block *body = op_body(cluster, 0);
  PtrMap copies = {.arena = arena};
  FOR_EACH(op, ops_postorder(arena, cluster)) {
    for (int i = 0; i < op->operands.count; i++) {
      Op *constant = defined_by(op_operand(op, i), OP_TF_Const);
      if (!constant || op_contains(cluster, constant)) continue;
      if (!map_has(&copies, constant)) {
        map_put(&copies, constant, op_clone(constant, NULL));
        op_insert(map_get(&copies, constant), body, body->first);
      }
      op_set_operand(op, i, op_result(map_get(&copies, constant), 0));
      if (op_is_unused(constant)) op_erase(constant);
    }
  }
}

static bool run_constant_sinking(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster))
    sink_constants(run->scratch, cluster);
  return true;
}

const Pass constant_sinking_pass = {
    .name = "tf-device-constant-sinking",
    .summary = "Copy captured constants into clusters",
    .anchor = ON_FUNCTIONS,
    .run = run_constant_sinking,
};
