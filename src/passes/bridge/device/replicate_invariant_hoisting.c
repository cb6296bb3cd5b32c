// Moves the ops that would do the same in every replica out of the replicate.
//
//   tf_device.replicate([%a, %b] as %x) {n = 2} {          %s = "tf.Shape"(%a)
//     %s = "tf.Shape"(%x) ...                        =>    tf_device.replicate(...
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool differs_by_replica(const Op *replicate, const Op *op) {
  return op->id == OP_TF__TPUDeviceOrdinalPlaceholder ||
         dict_get(op_attr(replicate, "devices"), intern(op->context, tf_device(op)));
}

// All replicas run one program, so their inputs have one shape.
static void take_shape_of_first_replica(Op *replicate, Op *shape) {
  Value *input = op_operand(shape, 0);
  Op *read = defined_by(input, OP_TF_ReadVariableOp);
  Value *arg = read ? op_operand(read, 0) : input;
  if (replicate_of_arg(arg) != replicate) return;
  for (Op *op = shape; op != replicate; op = op_parent(op))
    if (differs_by_replica(replicate, op)) return;
  op_set_operand(shape, 0, replicate_arg_operand(replicate, arg->index, 0));
  if (read) op_set_kind(shape, OP_TF_VariableShape);
}

static bool is_invariant(Arena *arena, const Op *replicate, const Op *op) {
  if (differs_by_replica(replicate, op)) return false;
  FOR_NESTED_OPS(nested, op)
    if (differs_by_replica(replicate, nested)) return false;
  FOR_EACH(input, op_inputs(arena, op))
    if (!is_defined_above(input, replicate)) return false;
  return true;
}

static bool run_replicate_invariant_hoisting(PassRun *run) {
  Arena *arena = run->scratch;
  FOR_EACH(replicate, ops_of_kind(arena, run->op, OP_TF_DEVICE_replicate)) {
    FOR_EACH(shape, ops_of_kind(arena, replicate, OP_TF_Shape))
      take_shape_of_first_replica(replicate, shape);
    FOR_EACH(op, body_ops(arena, op_body(replicate, 0)))
      if (is_invariant(arena, replicate, op)) op_move_before(op, replicate);
  }
  return true;
}

const Pass replicate_invariant_hoisting_pass = {
    .name = "tf-replicate-invariant-op-hoisting",
    .summary = "Move what is the same for all replicas out of the replicate",
    .anchor = ON_FUNCTIONS,
    .run = run_replicate_invariant_hoisting,
};
