// Merges the islands of each TPU computation in a TF1 graph, and leaves all others as they are.
//
//   tf_executor.island wraps "tf.TPUReplicatedInput"(%x)             tf_executor.island {
//   tf_executor.island wraps "tf.Abs"(%0) {_replication_info}   =>     "tf.TPUReplicatedInput"(%x)
//                                                                      "tf.Abs"(%0) ...
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "passes/bridge/device/markers.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

typedef struct {
  Arena *arena;
  PtrMap of_func; // The name of the cluster that a function holds ops of.
} Clusters;

static Attr own_cluster(const Op *op) {
  if (op_has_attr(op, "_tpu_compilation_status")) return op_attr(op, "_tpu_compilation_status");
  if (!attr_is_string(op_attr(op, COMPILE_DEVICE_ATTR), "TPU")) return NULL;
  return op_has_attr(op, REPLICATION_ATTR) ? op_attr(op, REPLICATION_ATTR) : attr_unit(op->context);
}

static Attr cluster_of(const Clusters *clusters, Op *op) {
  Attr name = own_cluster(op);
  FOR_EACH(func, referenced_funcs(clusters->arena, op))
    if (!name) name = map_get(&clusters->of_func, func);
  return name;
}

static bool wraps(const Op *island, OpId id) { return op_is(island_wrapped_op(island), id); }

// Whether the island may carry values into a cluster, or out of it.
static bool is_boundary(const Op *island, bool is_output) {
  if (wraps(island, OP_TF_Identity)) return !own_cluster(island_wrapped_op(island));
  if (is_output)
    return wraps(island, OP_TF_TPUReplicatedOutput) || wraps(island, OP_TF_TPUPartitionedOutput) ||
           wraps(island, OP_TF_TPUPartitionedOutputV2);
  return wraps(island, OP_TF_TPUReplicatedInput) || wraps(island, OP_TF_TPUPartitionedInput) ||
         wraps(island, OP_TF_TPUPartitionedInputV2);
}

static Ops data_neighbours(Arena *arena, const Op *island, bool is_output) {
  Ops found = {0};
  if (is_output) {
    FOR_EACH(output, node_outputs(island))
      FOR_USES(use, output) vec_push(arena, &found, op_ancestor_in(use->op, island->block));
  } else {
    FOR_EACH(operand, island_wrapped_op(island)->operands) vec_push(arena, &found, operand->op);
  }
  return found;
}

// Adds the boundary ops on one side, and the identities that lead only to more of them.
static void add_boundary(Arena *arena, OpSet *members, bool is_output) {
  OpSet reached = op_set_of(arena, members->list);
  for (int i = 0; i < reached.list.count; i++)
    FOR_EACH(next, data_neighbours(arena, reached.list.items[i], is_output))
      if (is_boundary(next, is_output)) op_set_add(&reached, next);
  Ops sorted = ops_in_order(arena, reached.list);
  for (int i = 0; i < sorted.count; i++) {
    Op *island = sorted.items[is_output ? sorted.count - 1 - i : i];
    Ops further = data_neighbours(arena, island, is_output);
    bool leads_on = further.count > 0;
    FOR_EACH(next, further) leads_on &= op_set_has(members, next);
    if (leads_on || !wraps(island, OP_TF_Identity)) op_set_add(members, island);
  }
}

static bool merge_cluster(Arena *arena, const Op *graph, Ops islands) {
  Ops sorted = ops_in_order(arena, islands);
  if (sorted.count < 2) return true;
  Op *merged = islands_merge(arena, sorted, vec_last(sorted));
  FOR_OPS(op, op_body(merged, 0))
    if (op->id == OP_TF_Identity && !own_cluster(op)) op_replace(op, op->operands);
  sink_users_below(arena, merged);
  FOR_EACH(input, node_inputs(arena, merged))
    if (!op_is_before(input, merged))
      return op_report(graph, SEVERITY_ERROR,
                       "Graph has a cycle through a TPU cluster and ops outside it");
  return true;
}

static bool coarsen(Clusters *clusters, const Op *graph) {
  Arena *arena = clusters->arena;
  PtrMap by_name = {.arena = arena}, claimed = {.arena = arena};
  Vec(OpSet *) groups = {0};
  FOR_OPS(island, op_body(graph, 0)) {
    Attr name = island_wrapped_op(island) ? cluster_of(clusters, island_wrapped_op(island)) : NULL;
    if (!name) continue;
    if (!map_has(&by_name, name)) {
      vec_push(arena, &groups, NEW(arena, OpSet));
      *vec_last(groups) = op_set(arena);
      map_put(&by_name, name, vec_last(groups));
    }
    op_set_add(map_get(&by_name, name), island);
  }
  FOR_EACH(group, groups) {
    add_boundary(arena, group, true);
    add_boundary(arena, group, false);
    FOR_EACH(island, group->list)
      if (!map_add(&claimed, island))
        return op_report(graph, SEVERITY_ERROR, "Graph contains op with inconsistent cluster info");
  }
  FOR_EACH(group, groups)
    if (!merge_cluster(arena, graph, group->list)) return false;
  return true;
}

static bool run_v1_island_coarsening(PassRun *run) {
  Arena *arena = run->scratch;
  Clusters clusters = {arena, {.arena = arena}};
  Ops funcs = funcs_callees_first(arena, run->op);
  FOR_EACH(func, funcs) {
    bool has_metadata = ops_of_kind(arena, func, OP_TF_TPUReplicateMetadata).count > 0;
    FOR_NESTED_OPS(op, func)
      if (!has_metadata && own_cluster(op)) map_put(&clusters.of_func, func, own_cluster(op));
  }
  // What a tf.TPUPartitionedCall runs is bridged when it is called.
  FOR_EACH(call, ops_of_kind(arena, run->op, OP_TF_TPUPartitionedCall))
    FOR_EACH(func, funcs_callees_first(arena, call)) {
      op_set_attr(func, DEFERRED_ATTR, attr_bool(run->context, true));
      map_put(&clusters.of_func, func, NULL);
    }
  FOR_EACH(func, funcs)
    if (func_graph(func) && !op_bool(func, DEFERRED_ATTR) && !coarsen(&clusters, func_graph(func)))
      return false;
  return true;
}

const Pass v1_island_coarsening_pass = {
    .name = "tf-executor-tpu-v1-island-coarsening",
    .summary = "Merge the islands of each TPU computation",
    .anchor = ON_MODULES,
    .run = run_v1_island_coarsening,
};
