// Leaves a broadcast to the ops that use it, where they would do the same by themselves.
//
//   %0 = "tf.BroadcastTo"(%y, %shape) : (tensor<7xf32>, ...) -> tensor<5x7xf32>
//   %1 = "tf.Mul"(%x, %0)    =>    %1 = "tf.Mul"(%x, %y)
#include "dialects/tf/tf.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

static Type batch_shape(Type matrices) {
  return type_with_dims(matrices, SUBLIST(matrices->dims, 0, matrices->rank - 2));
}

// A batched product broadcasts its batch axes only.
static bool broadcasts_batch(const Op *user, int index, Type smaller) {
  if (user->id != OP_TF_BatchMatMulV2 && user->id != OP_TF_BatchMatMulV3) return false;
  Type own = operand_type(user, index), other = operand_type(user, 1 - index),
       result = result_type(user, 0);
  FOR_EACH(type, TYPES(smaller, own, other, result)) {
    if (type->rank < 2 || !type_is_static(type)) return false;
  }
  Type batch = type_broadcast(batch_shape(smaller), batch_shape(other));
  return type_dim(smaller, -1) == type_dim(own, -1) && type_dim(smaller, -2) == type_dim(own, -2) &&
         batch && ints_equal(batch->dims, batch_shape(result)->dims);
}

PATTERN(broadcast_in_users) {
  Value *input = op_operand(op, 0);
  bool changed = false;
  FOR_USES(use, op_result(op, 0)) {
    int index = use_index(use);
    if (!tf_broadcasts_operand(use->op, index, input->type) &&
        !broadcasts_batch(use->op, index, input->type))
      continue;
    op_set_operand(use->op, index, input);
    changed = true;
  }
  return changed;
}

#include "passes/opt_only/tf/fold_broadcast.rules.inc"

static bool run_fold_broadcast(PassRun *run) {
  apply_patterns(run->op, &tf_fold_broadcast_rules);
  return true;
}

const Pass fold_broadcast_pass = {
    .name = "tf-broadcast-fold",
    .summary = "Drop explicit broadcasts before ops that broadcast by themselves",
    .anchor = ON_FUNCTIONS,
    .run = run_fold_broadcast,
};
