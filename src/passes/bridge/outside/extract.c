// Moves the host's ops out of a cluster, into a launch that runs beside it. Control flow around
// them is mirrored on the host, which the device tells of each decision.
//
//   "tf_device.cluster"() ({                           "tf_device.parallel_execute"() ({
//     %0 = "tf.A"()                                      %0 = "tf._XlaRecvAtHost"(%key)
//     %1 = "tf.B"(%0) {_xla_outside_compilation}  =>     "tf._XlaSendFromHost"("tf.B"(%0), %key)
//     "tf.C"(%1)                                       }, {
//                                                        "tf.C"("tf._XlaHostComputeMlir"("tf.A"()))
#include "analysis/dataflow.h"
#include "passes/bridge/outside/transfers.h"
#include "passes/bridge/tpu/replication.h"
#include "passes/bridge/tpu/topology.h"
#include "rewrite/pass.h"

static bool holds_host_ops(const Op *root) {
  FOR_NESTED_OPS(op, root)
    if (is_marked_outside(op)) return true;
  return false;
}

// An op of the same kind before it, with empty regions, which is marked for the host.
static Op *build_mirror(Op *op) {
  Context *context = op->context;
  Builder builder = builder_before(op);
  op_set_attr(op, "is_stateless", attr_bool(context, false));
  Op *mirror =
      build_op(&builder, op->id, op->id == OP_TF_WhileRegion ? NO_VALUES : op->operands, NO_TYPES,
               ATTRS({"is_stateless", op_attr(op, "is_stateless")},
                     {"parallel_iterations", op_attr(op, "parallel_iterations")},
                     {"_then_func_name", op_attr(op, "_then_func_name")},
                     {"_else_func_name", op_attr(op, "_else_func_name")},
                     {OUTSIDE_ATTR, attr_string(context, "mirror")}));
  while (mirror->regions.count < op->regions.count) op_add_region(mirror);
  FOR_EACH(region, mirror->regions) {
    Builder inside = builder_at_end(region_add_block(context, region, NO_TYPES), op->loc);
    build_op(&inside, OP_TF_Yield, NO_VALUES, NO_TYPES, NO_ATTRS);
  }
  return mirror;
}

static void mirror_control_flow(const HostSide *host, Op *op) {
  Op *mirror = build_mirror(op);
  const char *key = op->id == OP_TF_WhileRegion
                        ? format(host->arena, "while_condition_channel_%d", (*host->channels)++)
                        : NULL;
  for (int i = 0; i < op->regions.count; i++)
    move_to_host(host, op_body(op, i), op_body(mirror, i));
  if (!key) return;
  Value *condition = block_yields(op_body(op, 0)).items[0];
  Builder device = builder_before_end(op_body(op, 0)),
          builder = builder_before_end(op_body(mirror, 0));
  build_op(&device, OP_TF_XlaSendToHost, VALUES(condition), NO_TYPES,
           ATTRS({"key", attr_string(op->context, key)}));
  op_set_operands(builder.before,
                  build_host_receive(host, &builder, TYPES(condition->type), key)->results);
}

static bool check_cluster(const Op *cluster) {
  FOR_NESTED_OPS(op, cluster)
    if (is_marked_outside(op) && runs_outside(op_parent(op)))
      return op_error(op, "has an ancestor marked for outside compilation");
  return true;
}

static bool check_results(const Op *cluster) {
  FOR_EACH(result, cluster->results)
    if (type_dtype(result->type) == DT_STRING || type_dtype(result->type) == DT_RESOURCE)
      return op_report(cluster, SEVERITY_ERROR,
                       "The cluster has a result with a non-XLA type: '%s'",
                       type_text(result->type));
  return true;
}

static bool check_separated(const HostSide *host) {
  FOR_EACH(value, captured_values(host->arena, host->cluster->regions))
    if (!is_defined_above(value, host->launch))
      return op_error(value->op, "gives a '%s' on the host, which cannot be sent to the device",
                      type_text(value->type));
  FOR_EACH(value, captured_values(host->arena, host->launch->regions))
    if (!is_defined_above(value, host->cluster))
      return op_error(host->cluster,
                      "has a '%s' that the host needs, and that cannot be sent to it",
                      type_text(value->type));
  return true;
}

// The ordinal of the device that runs a core of an unreplicated cluster.
static bool find_ordinal(Arena *arena, const Op *cluster, int core, int64_t *ordinal) {
  TpuAssignment assignment;
  *ordinal = 0;
  if (replica_count(cluster) > 1 || !op_string(cluster, "topology").size) return true;
  if (!tpu_assign(arena, cluster, &assignment)) return false;
  *ordinal = assigned_core(&assignment, 0, core).device.id;
  return true;
}

static bool open_host_side(HostSide *host, const Op *parallel) {
  Context *context = parallel->context;
  Str device;
  if (!cluster_host(host->arena, host->cluster, 0, &device) ||
      !find_ordinal(host->arena, host->cluster, 0, &host->fixed_ordinal))
    return false;
  Builder builder = builder_before_end(op_body(parallel, 0));
  host->launch = build_launch(&builder, device);
  builder = builder_before_end(op_body(host->launch, 0));
  host->program_key = build(&builder, OP_TF__XlaCompileMlirPlaceholderProgramKey, NO_VALUES,
                            type_tensor(type_of_dtype(context, DT_STRING), INTS(3)), NO_ATTRS);
  if (replica_count(host->cluster) > 1)
    host->ordinal = build(&builder, OP_TF__TPUDeviceOrdinalPlaceholder, NO_VALUES,
                          type_scalar_tensor(type_of_dtype(context, DT_I64)),
                          ATTRS({"logical_core", attr_i64(context, 0)}));
  return true;
}

static bool copy_host_side(const HostSide *host, const Op *parallel, int core) {
  Context *context = parallel->context;
  Str device;
  int64_t ordinal;
  if (!cluster_host(host->arena, host->cluster, core, &device) ||
      !find_ordinal(host->arena, host->cluster, core, &ordinal))
    return false;
  Builder builder = builder_before_end(op_body(parallel, core));
  Op *copy = builder_insert(&builder, op_clone(host->launch, NULL));
  set_device(copy, device);
  FOR_NESTED_OPS(op, copy) {
    if (op->id == OP_TF__TPUDeviceOrdinalPlaceholder)
      op_set_attr(op, "logical_core", attr_i64(context, core));
    if (op->id == OP_TF__XlaRecvAtHost || op->id == OP_TF__XlaSendFromHost)
      op_set_attr(op, "device_ordinal", attr_i64(context, ordinal));
  }
  return true;
}

// Each result comes out of the side that has made it.
static void route_results(const HostSide *host, Op *parallel) {
  Op *cluster = host->cluster, *end = op_body(cluster, 0)->last;
  Ops makers = {0};
  FOR_EACH(value, end->operands)
    if (!is_defined_above(value, host->launch)) vec_push(host->arena, &makers, value->op);
  FOR_EACH(op, ops_in_order(host->arena, makers)) {
    for (int i = 0; i < end->operands.count; i++) {
      if (op_operand(end, i)->op != op) continue;
      Value *result = device_op_yield(host->launch, op_operand(end, i));
      op_set_operand(end, i, parallel_execute_yield(parallel, 0, result));
    }
  }
  device_op_drop_forwarded_results(host->arena, cluster);
  int region = parallel->regions.count - 1;
  op_move_before(cluster, op_body(parallel, region)->last);
  FOR_EACH(result, cluster->results)
    value_replace_uses_except(result, parallel_execute_yield(parallel, region, result),
                              cluster->next);
}

static bool extract(HostSide *host) {
  if (!check_cluster(host->cluster) || !shard_mapped_ops(host)) return false;
  if (host->is_mapped && !check_cores_per_replica(host->cluster)) return false;
  int hosts = host->is_mapped ? (int)cores_per_replica(host->cluster) : 1;
  Builder builder = builder_before(host->cluster);
  Op *parallel = build_parallel_execute(&builder, hosts + 1);
  if (!open_host_side(host, parallel)) return false;
  FOR_EACH(op, ops_postorder(host->arena, host->cluster))
    if ((op->id == OP_TF_IfRegion || op->id == OP_TF_CaseRegion || op->id == OP_TF_WhileRegion) &&
        is_on_device(host, op) && holds_host_ops(op))
      mirror_control_flow(host, op);
  move_to_host(host, op_body(host->cluster, 0), op_body(host->launch, 0));
  FOR_NESTED_OPS(op, host->launch) op_set_attr(op, OUTSIDE_ATTR, NULL);
  if (!host->program_key->uses) op_erase(host->program_key->op);
  if (host->ordinal && !host->ordinal->uses) op_erase(host->ordinal->op);
  for (int core = 1; core < hosts; core++)
    if (!copy_host_side(host, parallel, core)) return false;
  route_results(host, parallel);
  return check_separated(host);
}

static bool run_extract_outside_compilation(PassRun *run) {
  bool ok = true;
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster)) {
    int channels = 0;
    HostSide host = {.arena = run->scratch, .cluster = cluster, .channels = &channels};
    ok &= (!holds_host_ops(cluster) || extract(&host)) && check_results(cluster);
  }
  // Outside a cluster the mark means nothing.
  FOR_NESTED_OPS(op, run->op)
    if (op_has_attr(op, OUTSIDE_ATTR) && !op_enclosing(op, OP_TF_DEVICE_cluster))
      op_set_attr(op, OUTSIDE_ATTR, NULL);
  return ok;
}

const Pass extract_outside_compilation_pass = {
    .name = "tf-extract-outside-compilation",
    .summary = "Run the host's ops beside their cluster, with transfers between the two",
    .anchor = ON_MODULES,
    .run = run_extract_outside_compilation,
};
