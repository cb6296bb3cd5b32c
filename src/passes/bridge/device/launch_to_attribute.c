// Replaces each launch by its ops, which get its device.
//
//   "tf_device.launch"() <{device = "CPU:0"}> ({
//     "tf.Abs"(%x) ...                              =>    "tf.Abs"(%x) {device = "CPU:0"}
#include "analysis/side_effects.h"
#include "passes/bridge/device/export.h"
#include "passes/bridge/device/markers.h"

static bool place_ops(Op *launch) {
  Str device = tf_device(launch);
  Attr ids = op_attr(launch, PARALLEL_IDS_ATTR);
  FOR_NESTED_OPS(op, launch) {
    if (!is_tf_op(op) || op->id == OP_TF_Yield) continue;
    Attr own = op_attr(op, "device");
    if (own && own->kind != ATTR_STRING)
      return op_error(launch, "inner op has bad 'device' attribute");
    if (own && own->text.size && !str_equal(own->text, device))
      return op_error(launch,
                      "inner op has conflicting 'device' attribute, got '%.*s' but expected '%.*s'",
                      STR_ARG(own->text), STR_ARG(device));
    set_device(op, device);
    if (ids) op_set_attr(op, PARALLEL_IDS_ATTR, ids);
  }
  return true;
}

static bool run_launch_to_attribute(PassRun *run) {
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (op->id != OP_TF_DEVICE_launch) continue;
    if (!place_ops(op)) return false;
    device_op_dissolve(op);
  }
  finish_islands(run);
  return true;
}

const Pass launch_to_attribute_pass = {
    .name = "tf-launch-to-device-attribute",
    .summary = "Replace launches by device attributes",
    .anchor = ON_FUNCTIONS,
    .options = LEGACY_EXPORT_OPTIONS,
    .run = run_launch_to_attribute,
};
