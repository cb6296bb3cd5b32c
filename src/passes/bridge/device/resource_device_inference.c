// Carries the device of each resource to its identities, and to the arguments that it becomes.
//
//   %v = "tf.VarHandleOp"() {device = "/TPU:0"}
//   "tf.While"(%v) <{body = @f, ...}>    =>    func.func @f(%arg0: ... {tf.device = "/TPU:0"})
#include "analysis/aliases.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

typedef struct {
  Aliases *aliases;
  PtrMap devices; // From a resource to a string attribute.
} Placement;

// NULL unless all that the handle may be is on one known device.
static Attr device_of(const Placement *placement, const Value *handle) {
  if (!tf_is_resource(handle->type)) return NULL;
  Resources resources = aliases_of(placement->aliases, handle);
  Attr device = map_get(&placement->devices, resources.items[0]);
  FOR_EACH(resource, resources)
    if (map_get(&placement->devices, resource) != device) return NULL;
  return device;
}

static bool place(Placement *placement, const Value *handle, Attr device, const Op *culprit) {
  if (!device || !device->text.size || !tf_is_resource(handle->type) ||
      handle_is_unknown(placement->aliases, handle))
    return true;
  FOR_EACH(resource, aliases_of(placement->aliases, handle)) {
    Attr known = map_get(&placement->devices, resource);
    if (known && known != device)
      return op_report(culprit, SEVERITY_ERROR,
                       "Conflicting device assignment for resource: %s and %s", attr_text(known),
                       attr_text(device));
    map_put(&placement->devices, resource, device);
  }
  return true;
}

static bool place_args(Placement *placement, const Op *op, Values operands, const Block *block) {
  for (int i = 0; block && i < operands.count && i < block->args.count; i++)
    if (!place(placement, block_arg(block, i), device_of(placement, operands.items[i]), op))
      return false;
  return true;
}

static bool visit(Placement *placement, Op *op) {
  if (op->id == OP_TF_VarHandleOp)
    return place(placement, op_result(op, 0), op_attr(op, "device"), op);
  if (op->id == OP_TF_Identity && !tf_device(op).size && device_of(placement, op_result(op, 0)))
    op_set_attr(op, "device", device_of(placement, op_result(op, 0)));
  if (op->id == OP_TF_WhileRegion)
    FOR_EACH(region, op->regions)
      if (!place_args(placement, op, op->operands, region->first)) return false;
  FOR_EACH(callee, tf_callees(placement->aliases->arena, op))
    if (!place_args(placement, op, tf_call_arguments(op), func_body(callee))) return false;
  return true;
}

static bool infer_in(Placement *placement, Op *func) {
  Attrs dicts = {0};
  FOR_EACH(arg, func_body(func)->args) {
    if (!place(placement, arg, attr_str(func->context, argument_device(arg)), func)) return false;
    Attr dict = func_arg_attrs(func, arg->index), device = device_of(placement, arg);
    vec_push(placement->aliases->arena, &dicts,
             device ? dict_with(dict, ARG_DEVICE_ATTR, device) : dict);
  }
  func_set_all_arg_attrs(func, dicts);
  FOR_NESTED_OPS(op, func)
    if (!visit(placement, op)) return false;
  return true;
}

static bool run_resource_device_inference(PassRun *run) {
  Placement placement = {aliases_analyze(run->scratch, run->op), {.arena = run->scratch}};
  for (Ops funcs = placement.aliases->funcs; funcs.count;)
    if (!infer_in(&placement, vec_pop(&funcs))) return false;
  return true;
}

const Pass resource_device_inference_pass = {
    .name = "tf-resource-device-inference",
    .summary = "Carry the devices of resources into functions and identities",
    .anchor = ON_MODULES,
    .run = run_resource_device_inference,
};
