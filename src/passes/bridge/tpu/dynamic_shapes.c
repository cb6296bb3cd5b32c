// Tensors of which only a leading part is copied to the device, by tf.TPUCopyWithDynamicShape.
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "dialects/tf/device_name.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/program.h"
#include "rewrite/pass.h"

// The arguments that such tensors become get a bound in place of their first dimension.
//
//   func.func @f(%arg0: tensor<8xi32>)    =>    tensor<?xi32, #mhlo.type_extensions<bounds = [8]>>

static bool is_annotated(const Value *value) {
  if (op_is(value->op, OP_TF_DEVICE_launch))
    value = block_yields(op_body(value->op, 0)).items[value->index];
  return defined_by(value, OP_TF_TPUAnnotateTensorsWithDynamicShape);
}

static Type bounded_type(Arena *arena, Type type) {
  Buffer text = {.arena = arena};
  buffer_printf(&text, "#mhlo.type_extensions<bounds = [%lld", (long long)type_dim(type, 0));
  for (int i = 1; i < type->rank; i++) buffer_puts(&text, ", ?");
  buffer_puts(&text, "]>");
  struct TypeStorage bounded = *type;
  bounded.dims = ints_copy(arena, type->dims);
  bounded.dims.items[0] = DYNAMIC;
  bounded.params = attr_literal(type->context, intern(type->context, buffer_str(&text)));
  return type_intern(type->context, bounded);
}

static void annotate_cluster(Arena *arena, Op *cluster) {
  Op *func = op_callee(cluster, "func");
  Attrs indices = {0};
  int count =
      func_body(func) ? (int)min_int(func_body(func)->args.count, cluster->operands.count) : 0;
  for (int i = 0; i < count; i++) {
    Value *arg = block_arg(func_body(func), i);
    if (!is_annotated(op_operand(cluster, i)) || type_dim(arg->type, 0) == DYNAMIC) continue;
    value_set_type(arg, bounded_type(arena, arg->type));
    vec_push(arena, &indices, attr_i32(func->context, i));
  }
  op_set_attr(cluster, DYNAMIC_ARGS_ATTR, attr_array(func->context, indices));
  if (indices.count) func_update_type(func);
}

static bool run_annotate_dynamic_shape_inputs(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster_func))
    annotate_cluster(run->scratch, cluster);
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TF_TPUAnnotateTensorsWithDynamicShape))
    op_replace(op, op->operands);
  return true;
}

const Pass annotate_dynamic_shape_inputs_pass = {
    .name = "tf-tpu-annotate-dynamic-shape-inputs",
    .summary = "Give bounds to the arguments of clusters whose size varies",
    .anchor = ON_MODULES,
    .run = run_annotate_dynamic_shape_inputs,
};

// The copy leaves the host's launch for one on the device that it copies to.

static bool is_only_returned(const Op *op) {
  FOR_EACH(result, op->results)
    FOR_USES(use, result)
      if (use->op != op->block->last) return false;
  return true;
}

static bool extract_copy(Arena *arena, Op *copy, Op *launch) {
  Context *context = copy->context;
  Str device = core_alias(context, 0);
  if (!str_equal(tf_device(launch), host_alias(context, 0))) {
    DeviceName name;
    if (!device_name_parse(tf_device(launch), &name) || !str_is(name.type, "CPU") || name.task > 0)
      return op_error(copy, "device is not a recognized host 0: %s", tf_device(launch).data);
    name.type = str("TPU");
    name.id = 0;
    device = device_name_text(arena, name);
  }
  for (int i = 0; i < copy->operands.count; i++)
    if (!is_defined_above(op_operand(copy, i), launch))
      op_set_operand(copy, i, device_op_yield(launch, op_operand(copy, i)));
  op_move_after(copy, launch);
  launch_wrap(copy, device);
  device_op_drop_forwarded_results(arena, launch);
  return true;
}

static bool run_extract_copy(PassRun *run) {
  FOR_EACH(copy, ops_of_kind(run->scratch, run->op, OP_TF_TPUCopyWithDynamicShape))
    if (op_parent(copy)->id == OP_TF_DEVICE_launch && is_only_returned(copy) &&
        !extract_copy(run->scratch, copy, op_parent(copy)))
      return false;
  return true;
}

const Pass extract_copy_pass = {
    .name = "tf-extract-tpu-copy-with-dynamic-shape-op",
    .summary = "Move copies of varying size from the host's launch to the device's",
    .anchor = ON_FUNCTIONS,
    .run = run_extract_copy,
};

// Where there are no launches, the copy gets the device of the execution that its result reaches.
static bool run_colocate_copy(PassRun *run) {
  Ops ops = ops_preorder(run->scratch, run->op);
  PtrMap destinations = {.arena = run->scratch};
  while (ops.count) {
    Op *op = vec_pop(&ops);
    bool executes = op->id == OP_TF_TPUExecute || op->id == OP_TF_TPUExecuteAndUpdateVariables;
    Attr device = executes ? op_attr(op, "device") : map_get(&destinations, op);
    if (!device) continue;
    if (op->id == OP_TF_TPUCopyWithDynamicShape)
      op_set_attr(op, "device", device);
    else
      FOR_EACH(operand, op->operands)
        if (operand->op) map_put(&destinations, operand->op, device);
  }
  return true;
}

const Pass colocate_copy_pass = {
    .name = "tf-colocate-tpu-copy-with-dynamic-shape",
    .summary = "Place copies of varying size on the device that uses them",
    .anchor = ON_MODULES,
    .run = run_colocate_copy,
};
