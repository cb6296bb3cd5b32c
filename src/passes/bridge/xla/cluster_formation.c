// Puts each outermost call that asks for compilation into a cluster, and likewise the ops that the
// older `xla.compile` has marked with one name.
//
//   "tf.StatefulPartitionedCall"(%x) <{f = @f}> {_xla_compile_device_type = "GPU"}
//     =>    "tf_device.cluster"() ({ "tf.StatefulPartitionedCall"(%x) <{f = @f}> ...
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "analysis/side_effects.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/xla/entries.h"
#include "rewrite/pass.h"

static bool asks_for_compilation(const Op *op) {
  return (op->id == OP_TF_PartitionedCall || op->id == OP_TF_StatefulPartitionedCall) &&
         op_has_attr(op, COMPILE_DEVICE_ATTR) && op_callee(op, "f");
}

static void wrap_in_cluster(Arena *arena, Op *call) {
  Builder builder = builder_before(call);
  Op *cluster = build_cluster(&builder);
  device_op_adopt(arena, cluster, LIST_OF(Ops, Op *, call));
  tf_copy_device_and_underscored_attrs(call, cluster);
  op_set_attr(cluster, "allow_soft_placement", attr_bool(call->context, true));
  op_set_attr(cluster, OUTLINED_NAME_ATTR,
              attr_str(call->context, symbol_name(op_callee(call, "f"))));
}

static void gather_marked(Arena *arena, const SideEffects *effects, Ops marked) {
  Ops members = ops_in_order(arena, marked);
  Ops followers = ops_reached_between(arena, effects, members, true);
  Builder builder = builder_after(vec_last(members));
  device_op_adopt(arena, build_cluster(&builder), members);
  FOR_EACH(op, members) op_set_attr(op, COMPILE_ID_ATTR, NULL);
  FOR_EACH(op, followers) op_insert(op, builder.block, builder.before);
}

static void cluster_marked_ops(Arena *arena, Op *func) {
  PtrMap by_name = {.arena = arena};
  Vec(Ops *) groups = {0};
  FOR_EACH(op, body_ops(arena, func_body(func))) {
    Attr name = op_attr(op, COMPILE_ID_ATTR);
    if (op->id == OP_TF_XlaClusterOutput) op_replace(op, op->operands);
    if (!name || op->erased) continue;
    if (!map_has(&by_name, name)) {
      vec_push(arena, &groups, NEW(arena, Ops));
      map_put(&by_name, name, vec_last(groups));
    }
    Ops *group = map_get(&by_name, name);
    vec_push(arena, group, op);
  }
  const SideEffects *effects = groups.count ? side_effects_analyze(arena, func) : NULL;
  FOR_EACH(group, groups) gather_marked(arena, effects, *group);
}

static bool run_xla_cluster_formation(PassRun *run) {
  Arena *arena = run->scratch;
  OpSet on_host = op_set_of(arena, entry_functions(arena, run->op));
  int entries = on_host.list.count;
  for (int i = 0; i < on_host.list.count; i++) {
    Op *func = on_host.list.items[i];
    cluster_marked_ops(arena, func);
    FOR_EACH(op, ops_preorder(arena, func)) {
      if (op_enclosing(op, OP_TF_DEVICE_cluster)) continue;
      if (asks_for_compilation(op)) {
        wrap_in_cluster(arena, op);
        // Inlining would lose the device that the function runs on.
        if (i >= entries) op_set_attr(func, "tf._noinline", attr_bool(run->context, true));
      } else if (!op->regions.count) {
        FOR_EACH(callee, referenced_funcs(arena, op)) op_set_add(&on_host, callee);
      }
    }
  }
  return true;
}

const Pass xla_cluster_formation_pass = {
    .name = "tf-xla-cluster-formation",
    .summary = "Put the calls that ask for compilation into clusters",
    .anchor = ON_MODULES,
    .run = run_xla_cluster_formation,
};
