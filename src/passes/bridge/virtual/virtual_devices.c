// Makes a module at any stage of the bridge fit to run here, and bridges a traced graph first.
//
//   tf_device.replicate([%a, %b] as %x) {n = 2} {          "tf_device.parallel_execute"() ({
//     "tf_device.launch"() ({                        =>      "tf.StatefulPartitionedCall"(%a) ...
//       "tf.TPUExecute"(%x, %key) ...                      }, { ... }) {replicas = true}
//
// What is left is ordinary ops and calls, parallel_execute, and the runtime's own traffic.
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "analysis/side_effects.h"
#include "dialects/func/func.h"
#include "passes/bridge/virtual/virtual.h"
#include "rewrite/pipeline.h"

// Nothing here looks at a program's key or status: errors are reported as it is linked.
static void replace_by_blanks(Arena *arena, Op *op) {
  Builder builder = builder_before(op);
  Values blanks = {0};
  FOR_EACH(result, op->results) {
    Type type = type_is_static(result->type) ? result->type
                                             : type_scalar_tensor(type_element(result->type));
    vec_push(arena, &blanks,
             tf_const(&builder, type_dtype(type) == DT_STRING ? attr_splat(type, &(Str){"", 0})
                                                              : attr_splat_int(type, 0)));
  }
  op_replace(op, blanks);
}

static bool replace_by_call(Arena *arena, Op *op, const char *attr, Values arguments) {
  Builder builder = builder_before(op);
  Op *callee = op_callee(op, attr);
  if (!callee || !func_fits(callee, arguments.count, op->results.count))
    return op_error(op, "does not fit the function that it runs");
  return op_replace(op,
                    build_plain_call(&builder, callee, arguments, types_of(arena, op->results)));
}

// A TPU keeps the padding, and hides it from later ops. Here it is cut off.
static bool cut_padding(Op *op) {
  Builder builder = builder_before(op);
  Value *size = op_operand(op, 2);
  Value *kept =
      build(&builder, OP_TF_Range,
            VALUES(tf_const_int(&builder, DT_I32, 0), size, tf_const_int(&builder, DT_I32, 1)),
            type_of_rank(type_element(size->type), 1), NO_ATTRS);
  return op_replace_with(op, build(&builder, OP_TF_GatherV2,
                                   VALUES(op_operand(op, 0), kept, op_operand(op, 1)),
                                   result_type(op, 0), NO_ATTRS));
}

bool lower_device_op(Arena *arena, Op *op) {
  switch (op->id) {
  case OP_TF_DEVICE_replicate: return unroll_replicate(arena, op);
  case OP_TF_DEVICE_cluster_func:
  case OP_TF_DEVICE_launch_func: return replace_by_call(arena, op, "func", op->operands);
  case OP_TF_XlaLaunch: return replace_by_call(arena, op, "function", op->operands);
  case OP_TF_TPUPartitionedCall: return replace_by_call(arena, op, "f", tf_call_arguments(op));
  case OP_TF_TPUPartitionedInputV2:
  case OP_TF_TPUPartitionedOutputV2: return lower_partition(arena, op);
  case OP_TF_TPUAnnotateTensorsWithDynamicShape: return op_replace(op, op->operands);
  case OP_TF_XlaSetDynamicDimensionSize: return cut_padding(op);
  case OP_TF_XlaSharding:
  case OP_TF_XlaClusterOutput:
  case OP_TF_TPUCopyWithLayout: return op_replace_with(op, op_operand(op, 0));
  case OP_TF__TPUCompileMlir:
  case OP_TF__TPUDeviceOrdinalPlaceholder:
  case OP_TF__XlaCompileMlirPlaceholderProgramKey:
  case OP_TF_TPUCompilationResult:
  case OP_TF_TPUCompileSucceededAssert:
  case OP_TF_TPUDummyInput:
  case OP_TF_TPUGetLayoutOp:
  case OP_TF_TPUOrdinalSelector:
  case OP_TF_TPUReshardVariables: replace_by_blanks(arena, op); return true;
  default: return lower_traffic(arena, op);
  }
}

// Its ops stay in the branch that it was in.
static void dissolve(Arena *arena, Op *op) {
  Attr ids = op_attr(op, PARALLEL_IDS_ATTR);
  if (ids)
    FOR_EACH(inner, body_ops(arena, op_body(op, 0))) op_set_attr(inner, PARALLEL_IDS_ATTR, ids);
  device_op_dissolve(op);
}

// Replicas that share a variable all see its old value, and the first one's update counts. That is
// what the bridge makes of them, and so what they mean at its earlier stages too.
static bool settle_shared_variables(Op *module) {
  bool has_replicas = false, is_unlifted = false;
  FOR_NESTED_OPS(op, module) {
    has_replicas |= op->id == OP_TF_DEVICE_replicate;
    FOR_EACH(operand, op->operands)
      is_unlifted |= tf_is_resource(operand->type) && op_enclosing(op, OP_TF_DEVICE_cluster) &&
                     op_enclosing(op, OP_TF_DEVICE_replicate);
  }
  if (is_unlifted && !run_passes(module, "tf-guarantee-all-funcs-one-use,"
                                         "tf-device-decompose-resource-ops-in-cluster,"
                                         "tf-functional-control-flow-to-regions,"
                                         "inline{default-pipeline=}, tf-resource-op-lifting"))
    return false;
  return !has_replicas || run_passes(module, "tf-hoist-replicate-invariant-resource-writes");
}

static bool run_virtual_devices(PassRun *run) {
  Arena *arena = run->scratch;
  bool is_traced = false, uses_devices = false;
  FOR_NESTED_OPS(op, run->op) {
    is_traced |= op->id == OP_TF_TPUReplicateMetadata;
    uses_devices |=
        op_in_dialect(op, "tf_device") || strstr(op_name(op), "TPU") || strstr(op_name(op), "Xla");
  }
  if (!uses_devices) return true;
  if (!is_traced) enqueue_first(arena, run->op);
  int64_t pjrt_devices = option_int(run, "pjrt-devices");
  const char *bridge = pjrt_devices
                           ? "trestle-tpu-clustering, tfrt-lower-cluster-to-runtime-ops-tpu"
                           : "trestle-tpu-clustering";
  if (!run_passes(run->op, "tf-xla-expand-random{launches}") ||
      !run_passes(run->op, is_traced ? bridge : "trestle-functional") ||
      (!is_traced && !settle_shared_variables(run->op)))
    return false;
  FOR_EACH(op, ops_postorder(arena, run->op))
    if (op->id == OP_TF_DEVICE_launch || op->id == OP_TF_DEVICE_cluster) dissolve(arena, op);
  FOR_EACH(func, defined_funcs(arena, run->op))
    if (!regroup_branches(arena, func)) return false;
  if (!link_programs(arena, run->op, pjrt_devices) || !expand_manual_sharding(arena, run->op) ||
      !lower_embeddings(arena, run->op))
    return false;
  FOR_EACH(op, ops_of_kind(arena, run->op, OP_TF_DEVICE_parallel_execute))
    if (!op_has_attr(op, REPLICAS_ATTR)) number_mapped_transfers(arena, op);
  FOR_EACH(op, ops_postorder(arena, run->op))
    if (!lower_device_op(arena, op)) return false;
  return true;
}

const Pass virtual_devices_pass = {
    .name = "trestle-virtual-devices",
    .summary = "Make the TPU and XLA computations of a module fit to run on threads",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS({"pjrt-devices", OPTION_INT, NULL,
                             "Make the programs for a PJRT plugin with this many devices", NULL}),
    .run = run_virtual_devices,
};
