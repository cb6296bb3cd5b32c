// Keeps values on their TPU through the nodes that only hand them on.
//
//   %0 = ... "tf.TPUExecute"() {device = "/device:TPU:0"}
//   ... "tf.Identity"(%0)    =>    ... "tf.Identity"(%0) {device = "/device:TPU:0"}
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "dialects/tf/device_name.h"
#include "passes/bridge/device/markers.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

static bool ends_agree(const Op *source) {
  return str_equal(tf_device(source), tf_device(source_sink(source)));
}

static bool hands_on(const Op *op) {
  switch (op->id) {
  case OP_TF_Identity:
  case OP_TF_IdentityN:
  case OP_TF_Shape:
  case OP_TF_EXECUTOR_Enter:
  case OP_TF_EXECUTOR_Exit:
  case OP_TF_EXECUTOR_Merge:
  case OP_TF_EXECUTOR_Switch: return true;
  case OP_TF_EXECUTOR_NextIteration_Sink: return ends_agree(sink_source(op));
  case OP_TF_EXECUTOR_NextIteration_Source: return ends_agree(op);
  default: return false;
  }
}

// Empty unless the value is on a TPU.
static Str tpu_of(const Value *value) {
  Str device = value->op ? tf_device(unwrapped(value->op)) : argument_device(value);
  bool counts = !value->op || value->op->id == OP_TF_EXECUTOR_island || hands_on(value->op);
  return counts && device_has_type(device, "TPU") ? device : str("");
}

static Str common_tpu(const Op *op) {
  Str common = str("");
  FOR_EACH(operand, op->operands) {
    if (type_is_control(operand->type) || type_is_token(operand->type) ||
        (op->id == OP_TF_EXECUTOR_Switch && defined_by(operand, OP_TF_EXECUTOR_LoopCond)))
      continue;
    Str device = tpu_of(operand);
    if (!device.size || (common.size && !str_equal(common, device))) return str("");
    common = device;
  }
  return common;
}

static void propagate(Arena *arena, const Op *graph) {
  Ops pending = body_ops(arena, op_body(graph, 0));
  for (int i = 0; i < pending.count; i++) {
    Op *node = pending.items[i], *op = unwrapped(node);
    Str device = !tf_device(op).size && hands_on(op) ? common_tpu(op) : str("");
    if (!device.size) continue;
    set_device(op, device);
    if (op->id == OP_TF_EXECUTOR_NextIteration_Sink) {
      node = sink_source(op);
      set_device(node, device);
    }
    vec_extend(arena, &pending, op_users(arena, node));
  }
}

static bool run_device_propagation(PassRun *run) {
  Op *func = run->op, *graph = func_graph(func);
  if (!graph || !values_equal(graph->results, graph->next->operands)) return true;
  FOR_OPS(node, op_body(graph, 0))
    if (node->id == OP_TF_EXECUTOR_island && !island_wrapped_op(node)) return true;
  propagate(run->scratch, graph);
  Attrs dicts = {0};
  FOR_EACH(value, node_data_operands(graph_fetch(graph))) {
    Attr dict = func_result_attrs(func, dicts.count), own = dict_get(dict, ARG_DEVICE_ATTR);
    if (tpu_of(value).size && (!own || !own->text.size))
      dict = dict_with(dict, ARG_DEVICE_ATTR, attr_str(run->context, tpu_of(value)));
    vec_push(run->scratch, &dicts, dict);
  }
  func_set_all_result_attrs(func, dicts);
  return true;
}

const Pass device_propagation_pass = {
    .name = "tf-tpu-device-propagation",
    .summary = "Keep values on their TPU through identities and control flow",
    .anchor = ON_FUNCTIONS,
    .run = run_device_propagation,
};
