// Stops at the parts of a TPU graph that the bridge has no passes for.
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool run_refuse_unsupported(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (op->id == OP_TF_ReduceDataset && op_has_attr(op, COMPILE_DEVICE_ATTR))
      return op_error(op, "is not supported in a TPU computation: loop over an iterator instead");
  }
  return true;
}

const Pass refuse_unsupported_pass = {
    .name = "trestle-tpu-refuse-unsupported",
    .summary = "Report the datasets that the bridge does not support",
    .anchor = ON_MODULES,
    .run = run_refuse_unsupported,
};
