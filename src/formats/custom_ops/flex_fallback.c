// Makes Flex ops of the `tf` ops that quantization does not handle, so that they stay in float.
// A bias or a clamp that a later pass fuses into its layer is kept too.
//
//   %0 = "tf.Softmax"(%x)    =>    %0 = "tfl.custom"(%x) <{custom_code = "FlexSoftmax", ...}>
#include "dialects/tf/tf.h"
#include "formats/custom_ops/custom_ops.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

#define KEEP "no_fallback"

static bool is_among(const Op *op, Ints ids) { return op && ints_contain(ids, op->id); }

static bool is_quantizable(const Op *op, bool is_legacy) {
  return is_among(op, INTS(OP_TF_Const, OP_TF_Identity, OP_TF_PartitionedCall,
                           OP_TF_StatefulPartitionedCall, OP_TF_BiasAdd, OP_TF_Conv2D,
                           OP_TF_Conv2DBackpropInput, OP_TF_DepthwiseConv2dNative,
                           OP_TF_FakeQuantWithMinMaxVars, OP_TF_FakeQuantWithMinMaxVarsPerChannel,
                           OP_TF_MatMul, OP_TF_Relu, OP_TF_Relu6)) ||
         (is_legacy &&
          is_among(op,
                   INTS(OP_TF_Abs, OP_TF_Add, OP_TF_AddV2, OP_TF_ArgMax, OP_TF_AvgPool,
                        OP_TF_Bucketize, OP_TF_ConcatV2, OP_TF_GatherV2, OP_TF_Maximum,
                        OP_TF_MaxPool, OP_TF_Mean, OP_TF_Minimum, OP_TF_Mul, OP_TF_Pad, OP_TF_PadV2,
                        OP_TF_Reshape, OP_TF_Softmax, OP_TF_Sub, OP_TF_Transpose)));
}

static bool is_bias(const Op *op) {
  return is_among(op, INTS(OP_TF_AddV2, OP_TF_Sub)) && value_dense(op_operand(op, 1)) &&
         operand_type(op, 1)->rank == 1 &&
         is_among(op_operand(op, 0)->op,
                  INTS(OP_TF_MatMul, OP_TF_Conv2D, OP_TF_DepthwiseConv2dNative,
                       OP_TF_Conv2DBackpropInput, OP_TF_Conv3D, OP_TF_Conv3DBackpropInputV2));
}

// One half of a clamp to [-1, 1].
static bool is_unit_bound(const Op *op) {
  return is_among(op, INTS(OP_TF_Minimum, OP_TF_Maximum)) &&
         dense_is_all(value_dense(op_operand(op, 1)), op->id == OP_TF_Minimum ? 1 : -1);
}

static void mark_fusible(Op *op) {
  Attr mark = attr_unit(op->context);
  if (is_bias(op)) op_set_attr(op, KEEP, mark);
  Op *inner = is_unit_bound(op) ? op_operand(op, 0)->op : NULL;
  if (!is_unit_bound(inner) || inner->id == op->id) return;
  op_set_attr(op, KEEP, mark);
  op_set_attr(inner, KEEP, mark);
}

static bool run(PassRun *run) {
  bool is_legacy = !strcmp(option_string(run, "mode"), "LEGACY_INTEGER");
  rewrite_greedily(run->op, (GreedyConfig){0});
  FOR_NESTED_OPS(op, run->op) mark_fusible(op);
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (!op_in_dialect(op, "tf") || op->regions.count || op_has_trait(op, TRAIT_TERMINATOR) ||
        is_quantizable(op, is_legacy))
      continue;
    if (op_has_attr(op, KEEP))
      op_set_attr(op, KEEP, NULL);
    else if (!replace_by_flex_op(run->scratch, op))
      return false;
  }
  return true;
}

const Pass flex_fallback_pass = {
    .name = "quant-raise-flex-fallback",
    .summary = "Make Flex ops of the tf ops that are not to be quantized",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS({"mode", OPTION_STRING, "DEFAULT", "Which ops count as quantizable",
                             "DEFAULT|LEGACY_INTEGER"}),
    .run = run,
};
