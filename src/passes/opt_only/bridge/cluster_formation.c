// Gathers the ops of each device into launches, as far as their dependencies allow.
//
//   %0 = "tf.Abs"(%x) {device = "GPU:0"}          "tf_device.launch"() <{device = "GPU:0"}> ({
//   %1 = "tf.Neg"(%0) {device = "GPU:0"}    =>      %0 = "tf.Abs"(%x)
//                                                   %1 = "tf.Neg"(%0) ...
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "analysis/side_effects.h"
#include "dialects/tf_executor/tf_executor.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

// The op may join if all that it depends on is in the group or before it.
static bool can_join(Arena *arena, const SideEffects *effects, const OpSet *group, const Op *op) {
  Ops needed = effect_predecessors(effects, op);
  FOR_EACH(input, op_inputs(arena, op))
    if (input->op) vec_push(arena, &needed, input->op);
  FOR_EACH(other, needed) {
    Op *place = op_ancestor_in(other, op->block);
    if (place && !op_set_has(group, place) && !op_is_before(place, group->list.items[0]))
      return false;
  }
  return true;
}

// Nothing between the members is needed by them, so what must follow one can follow all.
static void launch_group(Arena *arena, const SideEffects *effects, const OpSet *group) {
  Ops members = ops_in_order(arena, group->list);
  Ops followers = ops_reached_between(arena, effects, members, true);
  Builder builder = builder_after(vec_last(members));
  device_op_adopt(arena, build_launch(&builder, tf_device(members.items[0])), members);
  FOR_EACH(op, followers) op_insert(op, builder.block, builder.before);
  FOR_EACH(op, group->list) op_set_attr(op, "device", NULL);
}

static void form_launches(Arena *arena, const SideEffects *effects, const Block *block) {
  PtrMap open = {.arena = arena};
  Vec(OpSet *) groups = {0};
  FOR_OPS(op, block) {
    if (!tf_device(op).size || op->id == OP_TF_DEVICE_launch) continue;
    OpSet *group = map_get(&open, op_attr(op, "device"));
    if (!group || !can_join(arena, effects, group, op)) {
      group = NEW(arena, OpSet);
      *group = op_set(arena);
      map_put(&open, op_attr(op, "device"), group);
      vec_push(arena, &groups, group);
    }
    op_set_add(group, op);
  }
  FOR_EACH(group, groups) launch_group(arena, effects, group);
}

static bool run_cluster_formation(PassRun *run) {
  SideEffects *effects = side_effects_analyze(run->scratch, run->op);
  FOR_EACH(func, defined_funcs(run->scratch, run->op)) {
    FOR_BLOCKS(block, op_region(func, 0)) form_launches(run->scratch, effects, block);
    FOR_EACH(island, ops_of_kind(run->scratch, func, OP_TF_EXECUTOR_island))
      form_launches(run->scratch, effects, op_body(island, 0));
  }
  return true;
}

const Pass cluster_formation_pass = {
    .name = "tf-device-cluster-formation",
    .summary = "Gather the ops of each device into launches",
    .run = run_cluster_formation,
};
