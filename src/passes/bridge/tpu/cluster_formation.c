// Gathers the ops that `tpu.replicate` has traced into a cluster, with the attributes of their
// tf.TPUReplicateMetadata, and in a replicate if there are several replicas.
//
//   %x = "tf.TPUReplicatedInput"(%a, %b)               tf_device.replicate([%a, %b] as %x) {
//   %y = "tf.Abs"(%x) {_replication_info = "c"}   =>     "tf_device.cluster"() ({
//   %r:2 = "tf.TPUReplicatedOutput"(%y)                    "tf.Abs"(%x) ...
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "analysis/side_effects.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/replication.h"
#include "rewrite/pass.h"

typedef struct {
  Attr name;
  OpSet ops;
} Group;
typedef Vec(Group *) Groups;

// Erases the metadata ops, and maps the name of each cluster to their attributes.
static bool take_metadata(const Block *block, PtrMap *metadata) {
  FOR_OPS(op, block) {
    if (op->id != OP_TF_TPUReplicateMetadata) continue;
    if (!op_string(op, REPLICATION_ATTR).size)
      return op_report(op, SEVERITY_ERROR, "requires '" REPLICATION_ATTR "' string attribute");
    Attr name = op_attr(op, REPLICATION_ATTR);
    if (map_has(metadata, name))
      return op_report(op, SEVERITY_ERROR,
                       "multiple TPUReplicateMetadata ops with the same '" REPLICATION_ATTR
                       "' attribute '%s' found",
                       name->text.data);
    // A SavedModel leaves out the attributes that have their defaults.
    for (int i = 0; i < op->info->attr_count; i++)
      op_set_attr(op, op->info->attrs[i].name, op_attr(op, op->info->attrs[i].name));
    map_put(metadata, name, dict_with(op->attrs, "name", NULL));
    op_erase(op);
  }
  return true;
}

static bool find_groups(Arena *arena, const Block *block, Groups *groups) {
  PtrMap by_name = {.arena = arena};
  Str type = {0};
  FOR_OPS(op, block) {
    if (!check_compile_markers(op)) return false;
    Str own = op_string(op, COMPILE_DEVICE_ATTR);
    if (!own.size) continue;
    if (type.size && !str_equal(type, own)) {
      bool in_order = str_compare(type, own) < 0;
      return op_report(block_parent(block), SEVERITY_ERROR,
                       "found different '" COMPILE_DEVICE_ATTR
                       "' attribute values (%s,%s) in same block which is not supported",
                       (in_order ? type : own).data, (in_order ? own : type).data);
    }
    type = own;
    Attr name = op_attr(op, REPLICATION_ATTR);
    if (!name) continue;
    if (!map_has(&by_name, name)) {
      vec_push(arena, groups, NEW(arena, Group));
      *vec_last(*groups) = (Group){name, op_set(arena)};
      map_put(&by_name, name, vec_last(*groups));
    }
    op_set_add(&((Group *)map_get(&by_name, name))->ops, op);
  }
  return true;
}

// The ops between the members that must run after the cluster.
static Ops find_followers(Arena *arena, const SideEffects *effects, const OpSet *members) {
  OpSet before = op_set_of(arena, ops_reached_between(arena, effects, members->list, false));
  Ops followers = {0};
  FOR_EACH(op, ops_reached_between(arena, effects, members->list, true)) {
    if (!op_set_has(&before, op))
      vec_push(arena, &followers, op);
    else
      op_report(op, SEVERITY_WARNING,
                "Op has cyclic dependency with a compilation cluster: it runs before the cluster");
  }
  return followers;
}

static Op *form_cluster(Arena *arena, const SideEffects *effects, const OpSet *members) {
  Ops followers = find_followers(arena, effects, members);
  Builder builder = builder_after(vec_last(members->list));
  Op *cluster = build_cluster(&builder);
  device_op_adopt(arena, cluster, members->list);
  FOR_NESTED_OPS(op, cluster) {
    op_set_attr(op, REPLICATION_ATTR, NULL);
    op_set_attr(op, COMPILE_DEVICE_ATTR, NULL);
    if (is_tf_op(op) && !is_replicated_core(tf_device(op))) op_set_attr(op, "device", NULL);
  }
  FOR_EACH(op, followers) op_insert(op, builder.block, builder.before);
  return cluster;
}

static bool form_clusters(Arena *arena, const SideEffects *effects, const Block *block) {
  PtrMap metadata = {.arena = arena};
  Groups groups = {0};
  if (!take_metadata(block, &metadata)) return false;
  if (!metadata.used)
    FOR_OPS(op, block)
      FOR_EACH(region, op->regions)
        FOR_BLOCKS(nested, region)
          if (!form_clusters(arena, effects, nested)) return false;
  if (!find_groups(arena, block, &groups)) return false;
  FOR_EACH(group, groups) {
    Attr attrs = map_get(&metadata, group->name);
    if (!attrs) {
      if (metadata.used)
        op_report(block_parent(block), SEVERITY_WARNING,
                  "TPUReplicateMetadata for associated '" REPLICATION_ATTR
                  "' attribute '%s' is missing",
                  group->name->text.data);
      continue;
    }
    group->ops.list = ops_in_order(arena, group->ops.list);
    Op *cluster = form_cluster(arena, effects, &group->ops);
    op_set_attrs(cluster, dict_with(attrs, "num_replicas", NULL));
    if (!replicate_cluster(arena, cluster, dict_get(attrs, "num_replicas")->integer)) return false;
  }
  return true;
}

static bool erase_replication_ops(Arena *arena, const Op *func) {
  FOR_EACH(op, ops_postorder(arena, func)) {
    if (op->id != OP_TF_TPUReplicatedInput && op->id != OP_TF_TPUReplicatedOutput) continue;
    if (op->operands.count == 1 && op->results.count == 1)
      value_replace_uses(op_result(op, 0), op_operand(op, 0));
    if (!op_is_unused(op)) return op_error(op, "must have no uses outside a replicated cluster");
    op_erase(op);
  }
  return true;
}

static bool run_tpu_cluster_formation(PassRun *run) {
  // Equal constants are merged whatever their other attributes, so those mean nothing.
  FOR_EACH(constant, ops_of_kind(run->scratch, run->op, OP_TF_Const))
    op_set_attrs(constant, attr_dict(run->context, ATTRS({"value", op_attr(constant, "value")})));
  SideEffects *effects = side_effects_analyze(run->scratch, run->op);
  FOR_EACH(func, defined_funcs(run->scratch, run->op)) {
    if (!region_has_one_block(op_region(func, 0)))
      return op_error(func, "Expecting a single block function");
    if (!form_clusters(run->scratch, effects, op_body(func, 0)) ||
        !erase_replication_ops(run->scratch, func))
      return false;
  }
  return true;
}

const Pass tpu_cluster_formation_pass = {
    .name = "tf-tpu-cluster-formation",
    .summary = "Gather the ops of each TPU computation into a replicated cluster",
    .anchor = ON_MODULES,
    .run = run_tpu_cluster_formation,
};
