// Turns the partitioning ops that name one axis into those that list all.
//
//   "tf.TPUPartitionedInput"(%a, %b) <{partition_dim = 1}>
//     =>    "tf.TPUPartitionedInputV2"(%a, %b) <{partition_dims = [1, 2]}>
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool convert(Arena *arena, Op *op, OpId kind, int parts) {
  Type type = operand_type(op, 0);
  if (tf_subtype(type)) type = tf_subtype(type);
  int64_t axis = op_int(op, "partition_dim");
  if (!type_is_ranked(type))
    return op_report(op, SEVERITY_ERROR,
                     "cannot convert op with unranked or non-tensor input type '%s'.",
                     type_text(type));
  if (axis >= type->rank)
    return op_report(op, SEVERITY_ERROR, "cannot partition '%s' (rank = %d) along dimension %lld.",
                     type_text(type), type->rank, (long long)axis);
  Ints dims = ints_filled(arena, axis < 0 ? 0 : type->rank, 1);
  if (axis >= 0) dims.items[axis] = parts;
  op_set_kind(op, kind);
  op_set_attr(op, "partition_dim", NULL);
  op_set_attr(op, "partition_dims", attr_int_array(op->context, dims));
  return true;
}

static bool run_partitioned_op_conversion(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (op->id == OP_TF_TPUPartitionedInput &&
        !convert(run->scratch, op, OP_TF_TPUPartitionedInputV2, op->operands.count))
      return false;
    if (op->id == OP_TF_TPUPartitionedOutput &&
        !convert(run->scratch, op, OP_TF_TPUPartitionedOutputV2, op->results.count))
      return false;
  }
  return true;
}

const Pass partitioned_op_conversion_pass = {
    .name = "tf-tpu-partitioned-op-conversion",
    .summary = "Turn the partitioning ops into their second versions",
    .anchor = ON_FUNCTIONS,
    .run = run_partitioned_op_conversion,
};
