// Replicates each part of a partitioned input, rather than the whole.
//
//   Replicated(Partitioned(%a0, %a1), Partitioned(%b0, %b1))
//     =>    Partitioned(Replicated(%a0, %b0), Replicated(%a1, %b1))
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/replication.h"
#include "rewrite/pass.h"

static int partitioned_count(const Op *input) {
  int count = 0;
  FOR_EACH(operand, input->operands)
    count += defined_by(operand, OP_TF_TPUPartitionedInputV2) != NULL;
  return count;
}

static bool check_alike(const Op *input, int expected) {
  Op *first = op_operand(input, 0)->op;
  FOR_EACH(operand, input->operands) {
    Op *other = operand->op;
    if (op_attr(other, "partition_dims") != op_attr(first, "partition_dims"))
      return op_error(other, "expects partition_dims = %s but found %s",
                      attr_text(op_attr(first, "partition_dims")),
                      attr_text(op_attr(other, "partition_dims")));
    if (op_bool(other, "is_packed") != op_bool(first, "is_packed"))
      return op_error(other, "packing should match across ops");
    if (other->operands.count != expected)
      return op_error(other, "expects %d operands but found %d", expected, other->operands.count);
    if (op_attr(other, "_XlaSharding") != op_attr(first, "_XlaSharding"))
      return op_error(input, "expects all inputs from 'tf.TPUPartitionedInputV2' ops to have "
                             "identical XLA sharding");
  }
  return true;
}

static bool all_equal(Values values) {
  FOR_EACH(value, values)
    if (value != values.items[0]) return false;
  return true;
}

// `metadata` may be NULL.
static bool reorder(Arena *arena, Op *input, const Op *metadata) {
  if (partitioned_count(input) != input->operands.count)
    return op_error(input, "expects all inputs from 'tf.TPUPartitionedInputV2' ops");
  Op *first = op_operand(input, 0)->op;
  bool is_packed = op_bool(first, "is_packed");
  if (is_packed && !metadata)
    return op_error(first, "num cores per replica unavailable, metadata missing?");
  if (metadata && !check_cores_per_replica(metadata)) return false;
  int cores = metadata ? (int)cores_per_replica(metadata) : first->operands.count;
  if (!check_alike(input, is_packed ? 1 : cores)) return false;
  Builder builder = builder_before(input);
  Values parts = {0};
  for (int core = 0; core < cores; core++) {
    Values replicas = {0};
    FOR_EACH(operand, input->operands)
      vec_push(arena, &replicas, op_operand(operand->op, is_packed ? 0 : core));
    Attr attrs = input->attrs;
    if (is_packed && all_equal(replicas)) {
      attrs = dict_with(attrs, "is_packed", attr_bool(input->context, true));
      replicas.count = 1;
    }
    vec_push(arena, &parts,
             build(&builder, OP_TF_TPUReplicatedInput, replicas, replicas.items[0]->type,
                   attrs->entries));
  }
  Attr attrs =
      dict_with(first->attrs, "is_packed",
                is_packed ? attr_bool(input->context, false) : dict_get(first->attrs, "is_packed"));
  Values old = input->operands;
  Ops partitions = {0};
  FOR_EACH(operand, old) vec_push(arena, &partitions, operand->op);
  op_replace_with(input, build(&builder, OP_TF_TPUPartitionedInputV2, parts, result_type(input, 0),
                               attrs->entries));
  FOR_EACH(partition, partitions)
    if (!partition->erased && op_is_unused(partition)) op_erase(partition);
  return true;
}

static bool run_reorder_replicated_inputs(PassRun *run) {
  Ops metadata = ops_of_kind(run->scratch, run->op, OP_TF_TPUReplicateMetadata);
  FOR_EACH(input, ops_of_kind(run->scratch, run->op, OP_TF_TPUReplicatedInput))
    if (partitioned_count(input) &&
        !reorder(run->scratch, input, metadata.count ? metadata.items[0] : NULL))
      return false;
  return true;
}

const Pass reorder_replicated_inputs_pass = {
    .name = "tf-tpu-reorder-replicate-partitioned-inputs",
    .summary = "Replicate the parts of partitioned inputs",
    .anchor = ON_FUNCTIONS,
    .run = run_reorder_replicated_inputs,
};
