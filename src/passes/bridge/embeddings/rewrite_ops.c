// Gives the ops that receive activations and send gradients the forms that XLA compiles.
//
//   %a = "tf.RecvTPUEmbeddingActivations"()         %d =
//   "tf.XlaRecvTPUEmbeddingDeduplicationData"()
//                                              =>   %a = "tf.XlaRecvTPUEmbeddingActivations"(%d)
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

static bool rewrite_region(Arena *arena, Region *region) {
  Op *receive = NULL, *send = NULL;
  FOR_BLOCKS(block, region)
    FOR_OPS(op, block) {
      Op **found = op->id == OP_TF_RecvTPUEmbeddingActivations ? &receive
                   : op->id == OP_TF_SendTPUEmbeddingGradients ? &send
                                                               : NULL;
      if (found && *found) return op_error(op, "should be unique within a function");
      if (found) *found = op;
    }
  const Op *either = receive ? receive : send;
  if (!either) return true;
  Context *context = either->context;
  Builder builder = builder_at_start(region->first, either->loc);
  Value *data = build(&builder, OP_TF_XlaRecvTPUEmbeddingDeduplicationData, NO_VALUES,
                      type_scalar_tensor(type_of_dtype(context, DT_VARIANT)),
                      ATTRS({"config", op_attr(either, "config")}));
  if (receive) {
    op_set_kind(receive, OP_TF_XlaRecvTPUEmbeddingActivations);
    op_add_operand(receive, data);
  }
  if (send) {
    Ints sizes = op_ints(arena, send, "operandSegmentSizes");
    vec_push(arena, &sizes, 1);
    op_set_kind(send, OP_TF_XlaSendTPUEmbeddingGradients);
    op_add_operand(send, data);
    op_set_attr(send, "operandSegmentSizes", attr_dense_int_array(context, DT_I32, sizes));
  }
  return true;
}

static bool run_rewrite_embedding_ops(PassRun *run) {
  Ops ops = ops_preorder(run->scratch, run->op);
  vec_push(run->scratch, &ops, run->op);
  FOR_EACH(op, ops)
    FOR_EACH(region, op->regions)
      if (!rewrite_region(run->scratch, region)) return false;
  return true;
}

const Pass rewrite_embedding_ops_pass = {
    .name = "tf-rewrite-tpu-embedding-ops",
    .summary = "Turn the ops of TPU embeddings into those that XLA compiles",
    .anchor = ON_FUNCTIONS,
    .run = run_rewrite_embedding_ops,
};
