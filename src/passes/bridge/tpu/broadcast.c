// Sends a value that all replicas need to the first alone. The others start from zeros, and a sum
// over the replicas, which uses the links between the devices, gives it to them.
//
//   tf_device.replicate {n = 4} {          tf_device.replicate([%x, %zero, %zero, %zero] as %v) {
//     "tf_device.cluster"() ({       =>      "tf_device.cluster"() ({
//       "tf.Abs"(%x) ...                       "tf.Abs"("tf.XlaAllReduce"(%v, %all)) ...
#include "analysis/dataflow.h"
#include "dialects/tf_type/attrs.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/topology.h"
#include "rewrite/pass.h"

// With fewer, the sum costs more than the transfers that it saves.
enum { MIN_REPLICAS = 4 };

static Op *marked(Op *op) {
  op_set_attr(op, BROADCAST_MARKER_ATTR, attr_bool(op->context, true));
  return op;
}

// The replicas of one host share their zeros.
static Values replica_inputs(Arena *arena, Op *replicate, const TpuAssignment *assignment,
                             Value *value) {
  Builder builder = builder_before(replicate);
  StrMap zeros = {{.arena = arena}};
  Values inputs = {0};
  vec_push(arena, &inputs, value);
  for (int replica = 1; replica < assignment->replicas; replica++) {
    Str host = device_name_text(arena, assigned_core(assignment, replica, 0).host);
    if (!strmap_get(&zeros, host))
      strmap_put(&zeros, host,
                 marked(build_op(&builder, OP_TF_TPUDummyInput, NO_VALUES, TYPES(value->type),
                                 ATTRS({"shape", tf_shape_attr_of(value->type)}))));
    vec_push(arena, &inputs, op_result(strmap_get(&zeros, host), 0));
  }
  return inputs;
}

static void broadcast(Arena *arena, Op *cluster, const TpuAssignment *assignment, Value *value) {
  Context *context = cluster->context;
  Op *replicate = op_parent(cluster);
  Value *arg = replicate_add_arg(replicate, replica_inputs(arena, replicate, assignment, value),
                                 value->type);
  Builder builder = builder_before(cluster);
  Op *launch = marked(launch_wrap(marked(tf_identity(&builder, arg)->op), host_alias(context, 0)));
  Ints all = {0};
  while (all.count < assignment->replicas) vec_push(arena, &all, all.count);
  builder = builder_at_start(op_body(cluster, 0), cluster->loc);
  Type table = type_tensor(type_of_dtype(context, DT_I32), INTS(1, all.count));
  Value *group = tf_const(&builder, attr_dense_ints(table, all));
  Value *sum = build(&builder, OP_TF_XlaAllReduce, VALUES(op_result(launch, 0), group), value->type,
                     ATTRS({"mode", attr_string(context, "CrossReplica")},
                           {"reduce_op", attr_string(context, "Add")}));
  value_replace_uses_within(value, sum, op_region(cluster, 0));
}

// The new arguments come before the packed ones.
static void shift_mirrored(Arena *arena, Op *replicate, int from, int by) {
  Ints indices = {0};
  FOR_EACH(index, op_ints(arena, replicate, MIRRORED_ATTR))
    vec_push(arena, &indices, index < from ? index : index + by);
  if (indices.count)
    op_set_attr(replicate, MIRRORED_ATTR, attr_int_array(replicate->context, indices));
}

static bool run_broadcast(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster)) {
    Op *replicate = op_parent(cluster);
    if (replicate->id != OP_TF_DEVICE_replicate || op_int(replicate, "n") < MIN_REPLICAS) continue;
    TpuAssignment assignment;
    if (!tpu_assign(run->scratch, cluster, &assignment)) return false;
    int before = replicate_replicated_arg_count(replicate);
    FOR_EACH(value, captured_values(run->scratch, cluster->regions))
      if (is_defined_above(value, replicate) && type_is_static(value->type) &&
          (type_dtype(value->type) == DT_F32 || type_dtype(value->type) == DT_BF16))
        broadcast(run->scratch, cluster, &assignment, value);
    shift_mirrored(run->scratch, replicate, before,
                   replicate_replicated_arg_count(replicate) - before);
  }
  return true;
}

const Pass broadcast_pass = {
    .name = "tf-xla-broadcast",
    .summary = "Hand shared values to the replicas over the links between the devices",
    .anchor = ON_FUNCTIONS,
    .run = run_broadcast,
};
