// Puts each op that has a device into a launch, so that the ops it is rewritten to keep the device.
//
//   "tf.Abs"(%x) {device = "CPU:0"}    =>    "tf_device.launch"() <{device = "CPU:0"}> ({
//                                              "tf.Abs"(%x) ...
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool run_attribute_to_launch(PassRun *run) {
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (!is_tf_op(op) || !tf_device(op).size || op_has_trait(op, TRAIT_TERMINATOR)) continue;
    launch_wrap(op, tf_device(op));
    op_set_attr(op, "device", NULL);
  }
  return true;
}

const Pass attribute_to_launch_pass = {
    .name = "tf-device-attribute-to-launch",
    .summary = "Wrap each op that has a device in a launch",
    .anchor = ON_FUNCTIONS,
    .run = run_attribute_to_launch,
};
