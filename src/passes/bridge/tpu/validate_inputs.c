// Checks a traced graph for what would make the bridge fail later, with a less helpful message.
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/replication.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"
#include "wire/sharding.h"

#define CHECK "TF2XLA TPU bridge input check: "

typedef struct {
  Arena *arena;
  PtrMap metadata; // By the name of the cluster.
} Validation;

static Op *node_of(Op *op) { return island_wrapped_op(op_parent(op)) ? op_parent(op) : op; }
static const char *cluster_name(const Op *op) { return op_string(op, TPU_REPLICATE_ATTR).data; }

static bool is_boundary(const Op *op) {
  return op->id == OP_TF_TPUReplicatedInput || op->id == OP_TF_TPUReplicatedOutput ||
         op->id == OP_TF_TPUPartitionedInput || op->id == OP_TF_TPUPartitionedOutput ||
         op->id == OP_TF_TPUPartitionedInputV2 || op->id == OP_TF_TPUPartitionedOutputV2;
}

static bool check_boundary(const Op *op, const Op *metadata) {
  if (!is_boundary(op)) return true;
  bool is_replicated = op->id == OP_TF_TPUReplicatedInput || op->id == OP_TF_TPUReplicatedOutput;
  bool is_input = strstr(op_name(op), "Input");
  const char *attr = is_replicated ? "num_replicas" : "num_cores_per_replica";
  const char *side = is_input ? "inputs" : "outputs";
  int count = is_input ? op->operands.count : op->results.count;
  long long expected = op_int(metadata, attr);
  if (op_bool(op, "is_packed"))
    return count == 1 ||
           op_error(op, CHECK "packed with number of inputs not 1. %s=%lld no. of inputs=%d", attr,
                    expected, count);
  return count == expected || op_error(op, CHECK "number of %s inconsistent. %s=%lld no. of %s=%d",
                                       side, attr, expected, side, count);
}

static bool check_edge(const Op *from, const Op *to, const Op *metadata) {
  Attr mine = op_attr(from, TPU_REPLICATE_ATTR), theirs = op_attr(to, TPU_REPLICATE_ATTR);
  if (!mine)
    return to->id != OP_TF_TPUReplicatedOutput || is_boundary(from) ||
           op_has_attr(from, REPLICATION_ATTR) ||
           op_error(to, CHECK "non-cluster op = %s has invalid successor op = %s", op_name(from),
                    op_name(to));
  if (theirs && theirs != mine)
    return op_error(to,
                    CHECK
                    "mismatch clusters tpu_replicate attr. Parent op %s with cluster = %s has "
                    "successor cluster op %s with cluster = %s",
                    op_name(from), cluster_name(from), op_name(to), cluster_name(to));
  if (!theirs && !is_boundary(to) && is_tf_op(to))
    op_report(to, SEVERITY_WARNING,
              CHECK "cluster op = %s with cluster = %s has successor as non cluster op %s",
              op_name(from), cluster_name(from), op_name(to));
  return !metadata || check_boundary(to, metadata);
}

static bool check_core(const Op *op, const Tf__OpSharding *sharding, const Op *metadata) {
  for (size_t i = 0; i < sharding->n_tile_assignment_devices; i++) {
    long long core = sharding->tile_assignment_devices[i], cores = cores_per_replica(metadata);
    if (core < 0 || core >= cores)
      return op_error(op, CHECK "invalid sharding device %lld for num_cores_per_replica = %lld",
                      core, cores);
  }
  return true;
}

static bool check_sharding(Arena *arena, const Op *op, const Op *metadata) {
  Sharding sharding;
  if (!op_has_attr(op, "_XlaSharding") ||
      !sharding_parse(arena, op_string(op, "_XlaSharding"), &sharding))
    return true;
  int parts = (int)sharding.proto->n_tuple_shardings;
  int arity = op->id == OP_TF_OutfeedEnqueueTuple ? op->operands.count : op->results.count;
  if (sharding.type == SHARDING_TUPLE && parts != arity)
    return op_error(op, CHECK "invalid no. of tuple shardings %d for arity = %d", parts, arity);
  for (int i = 0; i < parts; i++)
    if (!check_core(op, sharding.proto->tuple_shardings[i], metadata)) return false;
  return check_core(op, sharding.proto, metadata);
}

static bool check_cluster_op(const Validation *validation, const Op *op, const Op *metadata) {
  FOR_EACH(operand, op->operands)
    if (operand->op && !check_boundary(unwrapped(operand->op), metadata)) return false;
  bool gives_strings = false;
  FOR_EACH(result, op->results) gives_strings |= type_dtype(result->type) == DT_STRING;
  if (gives_strings && op->id != OP_TF_Const && !op_has_attr(op, OUTSIDE_ATTR) &&
      !op_bool(metadata, "allow_soft_placement"))
    op_report(op, SEVERITY_WARNING,
              "TF/XLA TPU bridge input check: found invalid op. %s can't be both xla and non-xla",
              op_name(op));
  return check_sharding(validation->arena, op, metadata);
}

static bool check_op(const Validation *validation, Op *op) {
  Attr name = op_attr(op, TPU_REPLICATE_ATTR);
  const Op *metadata = name ? map_get(&validation->metadata, name) : NULL;
  if (!name && !op_has_attr(op, REPLICATION_ATTR) &&
      attr_is_string(op_attr(op, COMPILE_DEVICE_ATTR), "TPU"))
    return op_error(op, CHECK "found a single-core TPU graph");
  if (op->id == OP_TF_InfeedDequeueTuple && is_replicated_core(tf_device(op)))
    op_report(op, SEVERITY_WARNING, "%s device is not supported for op = %s in TF2XLA MLIR Bridge",
              strstr(tf_device(op).data, "TPU_REPLICATED_CORE"), op_name(op));
  if (metadata && !check_cluster_op(validation, op, metadata)) return false;
  for (int i = 0; i < op->results.count; i++)
    FOR_USES(use, op_result(node_of(op), i))
      if (!check_edge(op, use->op, metadata)) return false;
  return true;
}

static bool run_validate_inputs(PassRun *run) {
  Validation validation = {run->scratch, {.arena = run->scratch}};
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TF_TPUReplicateMetadata))
    if (op_has_attr(op, TPU_REPLICATE_ATTR))
      map_put(&validation.metadata, op_attr(op, TPU_REPLICATE_ATTR), op);
  bool ok = true;
  FOR_NESTED_OPS(op, run->op) {
    if (is_tf_op(op))
      ok &= check_op(&validation, op);
    else if (op_is(op_parent(op), OP_TF_EXECUTOR_graph) && op->next &&
             op->id != OP_TF_EXECUTOR_island)
      op_report(op, SEVERITY_WARNING,
                "%s is v1 control flow op which is not supported in TF2XLA MLIR Bridge.",
                op_name(op));
  }
  return ok;
}

const Pass tpu_validate_inputs_pass = {
    .name = "tf-tpu-validate-inputs",
    .summary = "Check that the TPU bridge can take a graph",
    .anchor = ON_MODULES,
    .run = run_validate_inputs,
};

const Pass tpu_validate_session_inputs_pass = {
    .name = "tf-tpu-validate-session-inputs",
    .summary = "Check that the TPU bridge can take a TF1 graph",
    .anchor = ON_MODULES,
    .run = run_validate_inputs,
};
