// Turns each cluster into a tf.XlaLaunch, which wants the resources last.
//
//   "tf_device.cluster_func"(%v, %x) <{func = @f}>
//     =>    "tf.XlaLaunch"(%x, %v) <{function = @f}>
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

// The values that are no resources, then the resources. Sets how many the first are.
static Values resources_last(Arena *arena, Values values, int *plain) {
  Values sorted = {0};
  FOR_EACH(value, values)
    if (!tf_is_resource(value->type)) vec_push(arena, &sorted, value);
  *plain = sorted.count;
  FOR_EACH(value, values)
    if (tf_is_resource(value->type)) vec_push(arena, &sorted, value);
  return sorted;
}

static void reorder_args(Arena *arena, Op *func) {
  Block *body = func_body(func);
  int plain, count = body->args.count;
  bool *is_old = NEW_ARRAY(arena, bool, 2 * count);
  Attrs dicts = {0};
  FOR_EACH(arg, resources_last(arena, body->args, &plain)) {
    is_old[arg->index] = true;
    vec_push(arena, &dicts, func_arg_attrs(func, arg->index));
    value_replace_uses(arg, block_add_arg(body, arg->type));
  }
  block_erase_args(body, is_old);
  func_update_type(func);
  func_set_all_arg_attrs(func, dicts);
}

static bool run_xla_rewrite(PassRun *run) {
  Arena *arena = run->scratch;
  PtrMap reordered = {.arena = arena};
  FOR_EACH(cluster, ops_of_kind(arena, run->op, OP_TF_DEVICE_cluster_func)) {
    Op *func = op_callee(cluster, "func");
    if (!func_body(func)) return op_error(cluster, "runs a function that has no body");
    if (map_add(&reordered, func)) reorder_args(arena, func);
    int plain;
    Values operands = resources_last(arena, cluster->operands, &plain);
    Attr sizes = attr_dense_int_array(run->context, DT_I32, INTS(0, plain, operands.count - plain));
    Builder builder = builder_before(cluster);
    Op *launch = build_op(&builder, OP_TF_XlaLaunch, operands, types_of(arena, cluster->results),
                          ATTRS({"function", symbol_ref(func)}, {"operandSegmentSizes", sizes}));
    tf_copy_device_and_underscored_attrs(cluster, launch);
    op_replace(cluster, launch->results);
  }
  return true;
}

const Pass xla_rewrite_pass = {
    .name = "tf-xla-rewrite",
    .summary = "Turn clusters into tf.XlaLaunch",
    .anchor = ON_MODULES,
    .run = run_xla_rewrite,
};
