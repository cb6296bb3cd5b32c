// Merges the tf.IfRegion ops of a device cluster that have the same predicate, where nothing has to
// run between them. Each one costs the host and the device a round of communication.
//
//   %a = "tf.IfRegion"(%p) ({A}, {B})
//   %b = "tf.IfRegion"(%p) ({C}, {D})    =>    %a, %b = "tf.IfRegion"(%p) ({A C}, {B D})
#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "dialects/tf/tf.h"
#include "dialects/tf_device/ids.h"
#include "rewrite/pass.h"

// Branches with more ops between them stay apart, which keeps the pass linear.
enum { MAX_DISTANCE = 2000 };

typedef struct {
  Arena *arena;
  SideEffects *effects;
  PtrMap prerequisites; // From an op to the Ops that it must follow.
  PtrMap merged_into;
} Merger;

static Ops *prerequisites_of(Merger *merger, Op *op) {
  Ops *ops = map_get(&merger->prerequisites, op);
  if (ops) return ops;
  ops = NEW(merger->arena, Ops);
  vec_extend(merger->arena, ops, effect_predecessors(merger->effects, op));
  FOR_EACH(input, op_inputs(merger->arena, op)) {
    if (input->op && input->op->block == op->block) vec_push(merger->arena, ops, input->op);
  }
  map_put(&merger->prerequisites, op, ops);
  return ops;
}

// Whether `op` must directly follow one of `ops`, or `first`, which may be NULL.
static bool follows_any(Merger *merger, Op *op, const Op *first, const OpSet *ops) {
  FOR_EACH(prerequisite, *prerequisites_of(merger, op)) {
    Op *holder = prerequisite->erased ? map_get(&merger->merged_into, prerequisite) : prerequisite;
    if (holder == first || op_set_has(ops, holder)) return true;
  }
  return false;
}

static void append_branch(Arena *arena, Op *first, Op *second, int branch) {
  Block *to = op_body(first, branch), *from = op_body(second, branch);
  FOR_EACH(value, captured_values(arena, SUBLIST(second->regions, branch, 1))) {
    if (value->op == first)
      value_replace_uses_within(value, op_operand(to->last, value->index), from->region);
  }
  block_splice(to, to->last, from->first, from->last);
  FOR_EACH(value, from->last->operands) op_add_operand(to->last, value);
}

// The merged op stands where the second did, and what depends on the first moves behind it.
static bool merge(Merger *merger, Arena *scratch, Op *first, Op *second) {
  OpSet dependents = op_set(scratch);
  int distance = 0;
  for (Op *op = first->next; op != second; op = op->next) {
    if (++distance > MAX_DISTANCE) return false;
    if (follows_any(merger, op, first, &dependents)) op_set_add(&dependents, op);
  }
  if (follows_any(merger, second, NULL, &dependents)) return false;

  Ops *prerequisites = prerequisites_of(merger, first);
  vec_extend(merger->arena, prerequisites, *prerequisites_of(merger, second));
  map_put(&merger->merged_into, second, first);
  op_move_before(first, second);
  FOR_EACH(op, dependents.list) op_move_before(op, second);
  for (int i = 0; i < first->regions.count; i++) append_branch(scratch, first, second, i);
  FOR_EACH(result, second->results) value_replace_uses(result, op_add_result(first, result->type));
  if (!op_bool(second, "is_stateless"))
    op_set_attr(first, "is_stateless", attr_bool(first->context, false));
  op_erase(second);
  return true;
}

static void erase_unused_results(Arena *arena, Op *op) {
  bool *erase = NEW_ARRAY(arena, bool, op->results.count);
  FOR_EACH(result, op->results) erase[result->index] = !result->uses;
  FOR_EACH(region, op->regions) op_erase_operands(region->first->last, erase);
  op_erase_results(op, erase);
}

static void merge_in_block(Merger *merger, Block *block) {
  Arena *scratch = arena_create(merger->arena);
  PtrMap latest = {.arena = merger->arena}; // By predicate.
  OpSet merged = op_set(merger->arena);
  FOR_OPS(op, block) {
    FOR_EACH(region, op->regions) {
      FOR_BLOCKS(nested, region) merge_in_block(merger, nested);
    }
    if (op->id != OP_TF_IfRegion) continue;
    Op *first = map_get(&latest, op_operand(op, 0));
    arena_reset(scratch);
    if (first && merge(merger, scratch, first, op))
      op_set_add(&merged, first);
    else
      map_put(&latest, op_operand(op, 0), op);
  }
  FOR_EACH(op, merged.list) erase_unused_results(scratch, op);
  arena_destroy(scratch);
}

static bool merge_control_flow(PassRun *run) {
  Ops clusters = ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster);
  if (!clusters.count) return true;
  Merger merger = {run->scratch,
                   side_effects_analyze(run->scratch, run->op),
                   {.arena = run->scratch},
                   {.arena = run->scratch}};
  FOR_EACH(cluster, clusters) {
    if (!op_enclosing(cluster, OP_TF_DEVICE_cluster)) merge_in_block(&merger, op_body(cluster, 0));
  }
  return true;
}

const Pass tf_merge_control_flow_pass = {
    .name = "tf-merge-control-flow",
    .summary = "Merge the branches in device clusters that have the same predicate",
    .anchor = ON_MODULES,
    .run = merge_control_flow,
};
