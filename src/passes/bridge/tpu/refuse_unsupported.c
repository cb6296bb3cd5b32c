// Stops at the parts of a TPU graph that the bridge has no passes for.
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool run_refuse_unsupported(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (op_has_attr(op, "_embedding_pipelining") || op->id == OP_TF_RecvTPUEmbeddingActivations ||
        op->id == OP_TF_SendTPUEmbeddingGradients || strstr(op_name(op), "XlaSparse"))
      return op_error(
          op, "needs the passes for TPU embeddings and SparseCore, which are not supported");
    if (op->id == OP_TF_ReduceDataset && op_has_attr(op, COMPILE_DEVICE_ATTR))
      return op_error(op, "is not supported in a TPU computation: loop over an iterator instead");
  }
  return true;
}

const Pass refuse_unsupported_pass = {
    .name = "trestle-tpu-refuse-unsupported",
    .summary = "Report the TPU embeddings and datasets that the bridge does not support",
    .anchor = ON_MODULES,
    .run = run_refuse_unsupported,
};
