#include "passes/bridge/tpu/replication.h"

#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"

int64_t cores_per_replica(const Op *cluster) {
  return op_has_attr(cluster, "num_cores_per_replica") ? op_int(cluster, "num_cores_per_replica")
                                                       : 1;
}

bool check_cores_per_replica(const Op *cluster) {
  int64_t cores = cores_per_replica(cluster);
  return (cores >= 1 && cores <= MAX_CORES_PER_REPLICA) ||
         op_error(cluster, "requires num_cores_per_replica to be from 1 to %d",
                  MAX_CORES_PER_REPLICA);
}

// Finds the replicated inputs, also behind the partitioned ones, which move into the replicate.
static bool find_inputs(Arena *arena, const Op *cluster, OpSet *replicated, OpSet *partitioned) {
  FOR_EACH(value, captured_values(arena, cluster->regions)) {
    if (defined_by(value, OP_TF_TPUReplicatedInput)) op_set_add(replicated, value->op);
    if (!defined_by(value, OP_TF_TPUPartitionedInputV2)) continue;
    int expected = op_bool(value->op, "is_packed") ? 1 : (int)cores_per_replica(cluster);
    if (value->op->operands.count != expected)
      return op_error(value->op, "requires %d operands but found %d", expected,
                      value->op->operands.count);
    FOR_EACH(part, value->op->operands) {
      if (!defined_by(part, OP_TF_TPUReplicatedInput)) continue;
      op_set_add(replicated, part->op);
      op_set_add(partitioned, value->op);
    }
  }
  return true;
}

static bool add_args(Arena *arena, Op *replicate, Ops inputs) {
  Ints mirrored = {0};
  for (int packed = 0; packed < 2; packed++) {
    FOR_EACH(input, inputs) {
      if (op_bool(input, "is_packed") != packed) continue;
      int expected = packed ? 1 : (int)op_int(replicate, "n");
      if (input->operands.count != expected)
        return op_error(input, "requires %d operands", expected);
      Value *arg = replicate_add_arg(replicate, input->operands, operand_type(input, 0));
      value_replace_uses_within(op_result(input, 0), arg, op_region(replicate, 0));
      if (op_bool(input, "is_mirrored_variable")) vec_push(arena, &mirrored, arg->index);
    }
  }
  if (mirrored.count)
    op_set_attr(replicate, MIRRORED_ATTR, attr_int_array(replicate->context, mirrored));
  return true;
}

// The ops that split a result of each replica among its cores, behind any identities.
static bool find_partitions(Arena *arena, const Value *result, int64_t replicas, Ops *partitions) {
  Op *output = sole_user(result);
  if (!op_is(output, OP_TF_TPUReplicatedOutput)) return true;
  FOR_EACH(value, output->results) {
    Op *user = sole_user(value);
    while (op_is(user, OP_TF_Identity)) user = sole_user(op_result(user, 0));
    if (op_is(user, OP_TF_TPUPartitionedOutputV2)) vec_push(arena, partitions, user);
  }
  if (partitions->count && partitions->count != replicas)
    return op_report(partitions->items[0], SEVERITY_ERROR,
                     "expected zero or %d 'TPUPartitionedOutput' op(s), instead got %d",
                     (int)replicas, partitions->count);
  FOR_EACH(partition, *partitions)
    if (partition->results.count != partitions->items[0]->results.count)
      return op_error(partition, "has another number of results than those of the other replicas");
  return true;
}

static void bypass_identities(Op *partition, Value *result) {
  Value *input = op_operand(partition, 0);
  op_set_operand(partition, 0, result);
  for (Op *identity; (identity = defined_by(input, OP_TF_Identity)); op_erase(identity))
    input = op_operand(identity, 0);
}

// The first replica's partitioning moves into the replicate, and stands for all.
static void return_partitions(Op *replicate, Value *result, Ops partitions) {
  Op *inner = op_clone(partitions.items[0], NULL);
  op_set_operand(inner, 0, result);
  op_move_before(inner, op_body(replicate, 0)->last);
  FOR_EACH(shard, inner->results) {
    int position = device_op_yield(replicate, shard)->index;
    FOR_EACH(partition, partitions)
      value_replace_uses(op_result(partition, shard->index), op_result(replicate, position++));
  }
  Op *output = tf_skip_identities(op_operand(partitions.items[0], 0))->op;
  FOR_EACH(partition, partitions) {
    bypass_identities(partition, result);
    op_erase(partition);
  }
  op_erase(output);
}

// A user that is no tf.TPUReplicatedOutput gets the value of the first replica.
static bool return_result(Arena *arena, Op *replicate, Value *result) {
  int replicas = (int)op_int(replicate, "n");
  Vec(Use *) uses = {0};
  FOR_USES(use, result) vec_push(arena, &uses, use);
  Value *first = device_op_yield(replicate, result);
  FOR_EACH(use, uses) {
    Op *user = use->op;
    if (user->id != OP_TF_TPUReplicatedOutput)
      op_set_operand(user, use_index(use), first);
    else if (user->results.count != replicas)
      return op_error(user, "requires %d results", replicas);
    else
      op_replace(user, SUBLIST(replicate->results, first->index, replicas));
  }
  return true;
}

static bool connect_single_replica(Arena *arena, const Op *cluster) {
  FOR_EACH(result, cluster->results) {
    Ops partitions = {0};
    if (!find_partitions(arena, result, 1, &partitions)) return false;
    FOR_EACH(partition, partitions) bypass_identities(partition, result);
  }
  return true;
}

bool replicate_cluster(Arena *arena, Op *cluster, int64_t replicas) {
  if (replicas < 1 || replicas > MAX_REPLICAS)
    return op_report(cluster, SEVERITY_ERROR,
                     "requires 'num_replicas' int attribute to be at least 1 and at most %d",
                     MAX_REPLICAS);
  if (replicas == 1) return connect_single_replica(arena, cluster);
  OpSet replicated = op_set(arena), partitioned = op_set(arena);
  if (!find_inputs(arena, cluster, &replicated, &partitioned)) return false;
  Builder builder = builder_before(cluster);
  Op *replicate = build_replicate(&builder, replicas), *end = op_body(replicate, 0)->last;
  FOR_EACH(input, partitioned.list) op_move_before(input, end);
  op_move_before(cluster, end);
  if (!add_args(arena, replicate, replicated.list)) return false;
  FOR_EACH(result, cluster->results) {
    Ops partitions = {0};
    if (!find_partitions(arena, result, replicas, &partitions)) return false;
    if (partitions.count)
      return_partitions(replicate, result, partitions);
    else if (!return_result(arena, replicate, result))
      return false;
  }
  return true;
}
