// Reads and writes each part of a partitioned variable by itself.
//
//   %v = "tf.TPUPartitionedInputV2"(%a, %b)          %0 = "tf.ReadVariableOp"(%a)
//   %x = "tf.ReadVariableOp"(%v)               =>    %1 = "tf.ReadVariableOp"(%b)
//                                                    %x = "tf.TPUPartitionedInputV2"(%0, %1)
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/program.h"
#include "passes/bridge/tpu/replication.h"
#include "rewrite/pass.h"

// The partitioning of the variable that `access` reads or writes, or NULL.
static Op *partition_of(const Op *access, OpId kind) {
  Op *partition =
      op_is(access, kind) ? defined_by(op_operand(access, 0), OP_TF_TPUPartitionedInputV2) : NULL;
  if (!partition) return NULL;
  FOR_EACH(part, partition->operands)
    if (!tf_subtype(part->type)) return NULL;
  return partition;
}

static bool partition_write(Arena *arena, const Op *cluster, Op *assign, Op *partition) {
  bool is_packed = op_bool(partition, "is_packed");
  if (!check_cores_per_replica(cluster)) return false;
  int64_t cores = partition->operands.count;
  if (op_has_attr(cluster, "num_cores_per_replica"))
    cores = cores_per_replica(cluster);
  else if (is_packed)
    return op_error(partition, "num cores per replica unavailable");
  if (cores < 1 || cores > MAX_CORES_PER_REPLICA)
    return op_error(partition, "requires from 1 to %d parts", MAX_CORES_PER_REPLICA);
  if (partition->operands.count != (is_packed ? 1 : cores))
    return op_error(partition, "expects %d operands but found %d", is_packed ? 1 : (int)cores,
                    partition->operands.count);
  Types types = {0};
  for (int i = 0; i < cores; i++)
    vec_push(arena, &types, tf_subtype(operand_type(partition, is_packed ? 0 : i)));
  Builder builder = builder_before(assign);
  Op *parts = build_op(&builder, OP_TF_TPUPartitionedOutputV2, VALUES(op_operand(assign, 1)), types,
                       ATTRS({"partition_dims", op_attr(partition, "partition_dims")},
                             {"_XlaSharding", op_attr(partition, "_XlaSharding")}));
  FOR_EACH(part, parts->results)
    tf_assign_variable(&builder, op_operand(partition, is_packed ? 0 : part->index), part);
  op_erase(assign);
  if (op_is_unused(partition)) op_erase(partition);
  return true;
}

static bool host_can_read_first_part(Arena *arena, const Op *partition) {
  Sharding sharding;
  Str device = argument_device(op_operand(partition, 0));
  return sharding_parse(arena, op_string(partition, "_XlaSharding"), &sharding) &&
         sharding.type == SHARDING_REPLICATED && !strstr(device.data, "COMPOSITE");
}

static bool partition_read(Arena *arena, Op *read, Op *partition) {
  Builder builder = builder_before(read);
  PtrMap reads = {.arena = arena};
  FOR_EACH(handle, partition->operands)
    if (!map_has(&reads, handle)) map_put(&reads, handle, tf_read_variable(&builder, handle));
  Op *whole = builder_insert(&builder, op_clone(partition, &reads));
  value_set_type(op_result(whole, 0), result_type(read, 0));
  FOR_USES(use, op_result(read, 0)) {
    bool on_host = use->op->id != OP_TF_DEVICE_cluster_func;
    if (on_host && !host_can_read_first_part(arena, partition))
      return op_error(partition, "is a variable that the host uses, which is supported only with "
                                 "replicated sharding over devices that are not composite");
    op_set_operand(use->op, use_index(use), on_host ? op_operand(whole, 0) : op_result(whole, 0));
  }
  op_erase(read);
  if (op_is_unused(partition)) op_erase(partition);
  return true;
}

static bool run_resource_partition(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster_func)) {
    if (!op_bool(cluster, SPMD_ATTR)) continue;
    FOR_EACH(result, parallel_or_self(cluster)->results) {
      Op *assign = sole_user(result), *partition = partition_of(assign, OP_TF_AssignVariableOp);
      if (partition && !partition_write(run->scratch, cluster, assign, partition)) return false;
    }
    for (int i = 0; i < cluster->operands.count; i++) {
      Op *read = op_operand(cluster, i)->op, *partition = partition_of(read, OP_TF_ReadVariableOp);
      if (partition && !partition_read(run->scratch, read, partition)) return false;
    }
  }
  return true;
}

const Pass resource_partition_pass = {
    .name = "tf-tpu-resource-partition",
    .summary = "Read and write the parts of partitioned variables",
    .anchor = ON_FUNCTIONS,
    .run = run_resource_partition,
};
