// Moves the host's ops at the start and at the end of a cluster into launches before and after it,
// where they need no transfers.
//
//   "tf_device.cluster"() ({                              %0 = "tf_device.launch"() ({ "tf.A"() ...
//     %0 = "tf.A"() {_xla_outside_compilation}      =>    "tf_device.cluster"() ({ "tf.B"(%0) ...
//     "tf.B"(%0) ...
#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/topology.h"
#include "rewrite/pass.h"

// The queues of embeddings order these among themselves, and nothing else.
static bool is_embedding_op(const Op *op) {
  return is_embedding_enqueue(op) || op->id == OP_TF_RecvTPUEmbeddingActivations ||
         op->id == OP_TF_SendTPUEmbeddingGradients;
}

// Whether all the ops that keep `op` from one end of the cluster are leaving by it too.
static bool can_leave(Arena *arena, const SideEffects *effects, const OpSet *leaving, const Op *op,
                      bool by_tail) {
  Ops ordered = by_tail ? effect_successors(effects, op) : effect_predecessors(effects, op);
  FOR_EACH(other, ordered)
    if (other->block == op->block && !op_set_has(leaving, other) && !is_embedding_op(op) &&
        !is_embedding_op(other))
      return false;
  if (by_tail) {
    FOR_EACH(user, op_users(arena, op))
      if (user->next && !op_set_has(leaving, user)) return false;
  } else {
    FOR_EACH(input, op_inputs(arena, op))
      if (value_block(input) == op->block && !op_set_has(leaving, input->op)) return false;
  }
  return true;
}

static Ops find_leaving(Arena *arena, const SideEffects *effects, const Op *cluster, bool by_tail) {
  OpSet leaving = op_set(arena);
  Block *body = op_body(cluster, 0);
  for (Op *op = by_tail ? body->last : body->first; op; op = by_tail ? op->previous : op->next)
    if (is_marked_outside(op) && !op_has_attr(op, MAP_OUTSIDE_ATTR) &&
        can_leave(arena, effects, &leaving, op, by_tail))
      op_set_add(&leaving, op);
  return ops_in_order(arena, leaving.list);
}

static Op *launch_on_host(Arena *arena, Builder builder, const Op *cluster, Ops ops) {
  Str host;
  if (!cluster_host(arena, cluster, 0, &host)) return NULL;
  Op *launch = build_launch(&builder, host);
  device_op_adopt(arena, launch, ops);
  FOR_NESTED_OPS(op, launch) {
    op_set_attr(op, OUTSIDE_ATTR, NULL);
    if (is_tf_op(op)) op_set_attr(op, "device", NULL);
  }
  return launch;
}

// Hands out the values that the tail uses, as the cluster's first results.
static void feed_tail(Arena *arena, Op *cluster, const Op *tail) {
  Op *end = op_body(cluster, 0)->last;
  PtrMap results = {.arena = arena};
  int count = 0;
  Values inputs = {0};
  FOR_OPS_REVERSED(op, op_body(tail, 0)) vec_extend(arena, &inputs, op_inputs(arena, op));
  FOR_EACH(value, inputs) {
    if (is_defined_above(value, cluster) || map_has(&results, value)) continue;
    op_insert_operand(end, count, value);
    map_put(&results, value, op_insert_result(cluster, count++, value->type));
    value_replace_uses_within(value, map_get(&results, value), op_region(tail, 0));
  }
  bool *repeated = NEW_ARRAY(arena, bool, cluster->results.count);
  for (int i = count; i < end->operands.count; i++) {
    repeated[i] = map_has(&results, op_operand(end, i));
    if (repeated[i])
      value_replace_uses(op_result(cluster, i), map_get(&results, op_operand(end, i)));
  }
  op_erase_operands(end, repeated);
  op_erase_results(cluster, repeated);
}

static bool extract_end(Arena *arena, const SideEffects *effects, Op *cluster, bool by_tail) {
  Ops ops = find_leaving(arena, effects, cluster, by_tail);
  if (!ops.count) return true;
  Op *launch = launch_on_host(arena, by_tail ? builder_after(cluster) : builder_before(cluster),
                              cluster, ops);
  if (launch && by_tail) feed_tail(arena, cluster, launch);
  return launch != NULL;
}

static bool run_head_and_tail(PassRun *run) {
  SideEffects *effects = side_effects_analyze(run->scratch, run->op);
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster)) {
    if (!extract_end(run->scratch, effects, cluster, false) ||
        !extract_end(run->scratch, effects, cluster, true))
      return false;
    device_op_drop_forwarded_results(run->scratch, cluster);
  }
  return true;
}

const Pass head_and_tail_pass = {
    .name = "tf-extract-head-tail-outside-compilation",
    .summary = "Move the host's ops at the ends of a cluster out of it",
    .anchor = ON_MODULES,
    .run = run_head_and_tail,
};
