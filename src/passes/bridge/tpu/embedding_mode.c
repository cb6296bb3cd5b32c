// Tells each op that feeds an embedding whether its layer is trained: it is if gradients are sent.
//
//   "tf.EnqueueTPUEmbeddingSparseTensorBatch"(..., %mode)    =>    %mode = "tf.Const"() "train"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

#define LAYER_ATTR "_tpu_embedding_layer"

static bool run_embedding_mode(PassRun *run) {
  PtrMap received = {.arena = run->scratch}, trained = {.arena = run->scratch};
  Ops enqueues = {0};
  FOR_NESTED_OPS(op, run->op) {
    Attr layer = op_attr(op, LAYER_ATTR);
    if (!layer) continue;
    if (op->id == OP_TF_RecvTPUEmbeddingActivations) map_add(&received, layer);
    if (op->id == OP_TF_SendTPUEmbeddingGradients) map_add(&trained, layer);
    if (is_embedding_enqueue(op)) vec_push(run->scratch, &enqueues, op);
  }
  FOR_EACH(op, enqueues) {
    Attr layer = op_attr(op, LAYER_ATTR);
    if (!map_has(&received, layer))
      return op_error(op, "must have a corresponding 'tf.RecvTPUEmbeddingActivations' op");
    Builder builder = builder_before(op);
    Value *mode = tf_const_string(&builder, str(map_has(&trained, layer) ? "train" : "inference"));
    op_set_attr(mode->op, OUTSIDE_ATTR, op_attr(op, OUTSIDE_ATTR));
    op_set_operand(op, op->operands.count - 1, mode);
  }
  return true;
}

const Pass embedding_mode_pass = {
    .name = "tf-tpu-update-embedding-enqueue-op-inputs",
    .summary = "Set the mode of the ops that feed embeddings",
    .anchor = ON_FUNCTIONS,
    .run = run_embedding_mode,
};
