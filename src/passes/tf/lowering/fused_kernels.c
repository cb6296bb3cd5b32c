// TensorFlow's CPU kernels for a product with its bias and activation, and back.
//
//   tf.Relu(tf.BiasAdd(tf.MatMul(%a, %b), %c))    <=>    tf._FusedMatMul(%a, %b, %c) {fused_ops =
//   ["BiasAdd", "Relu"]}
#include "analysis/dataflow.h"
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

// The first three are also fused.
static const OpId activations[] = {OP_TF_Relu, OP_TF_Relu6,   OP_TF_Elu,
                                   OP_TF_Tanh, OP_TF_Sigmoid, OP_TF_LeakyRelu};

// The one op that uses the result, as its first operand and on the same device. NULL if there is
// none.
static Op *next_step(const Op *op) {
  Op *user = sole_user(op_result(op, 0));
  return user && op_operand(user, 0) == op_result(op, 0) && user->block == op->block &&
                 str_equal(tf_device(user), tf_device(op))
             ? user
             : NULL;
}

static void fuse_product(Arena *arena, Op *product) {
  Context *context = product->context;
  bool is_conv = product->id == OP_TF_Conv2D;
  Op *bias = next_step(product);
  if (!op_is(bias, OP_TF_BiasAdd) || !has_dtype(op_result(product, 0), DT_F32) ||
      !str_is(op_string(bias, "data_format"), "NHWC") ||
      (is_conv && !str_is(op_string(product, "data_format"), "NHWC")))
    return;
  Op *last = next_step(bias);
  if (!op_is(last, activations[0]) && !op_is(last, activations[1]) && !op_is(last, activations[2]))
    last = bias;
  Attr steps[] = {attr_string(context, "BiasAdd"), attr_string(context, op_short_name(last))};
  OpId id = is_conv ? OP_TF__FusedConv2D : OP_TF__FusedMatMul;
  NamedAttrs given = ATTRS(
      {"fused_ops", attr_array(context, (Attrs){steps, last == bias ? 1 : 2, 0})},
      {"device", op_attr(product, "device")}, {"num_args", is_conv ? attr_i64(context, 1) : NULL},
      {"operandSegmentSizes",
       is_conv ? attr_dense_int_array(context, DT_I32, INTS(1, 1, 1, 0)) : NULL});
  Builder builder = builder_before(last);
  op_replace_with(last,
                  build(&builder, id,
                        VALUES(op_operand(product, 0), op_operand(product, 1), op_operand(bias, 1)),
                        result_type(last, 0), rule_inherit(arena, product, id, given)));
  if (last != bias) op_erase(bias);
  op_erase(product);
}

static bool run_fuse_kernels(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (!op->erased && (op->id == OP_TF_Conv2D || op->id == OP_TF_MatMul))
      fuse_product(run->scratch, op);
  return true;
}

const Pass fuse_kernels_pass = {
    .name = "tf-fused-kernel-matcher",
    .summary = "Fuse biases and activations into tf._FusedConv2D and tf._FusedMatMul",
    .anchor = ON_FUNCTIONS,
    .run = run_fuse_kernels,
};

// An op with other steps stays, and is refused by name.
static void unfuse(Arena *arena, Op *op) {
  Attrs steps = op_attr(op, "fused_ops")->items;
  bool is_conv = op->id == OP_TF__FusedConv2D;
  OpId activation = 0, id = is_conv ? OP_TF_Conv2D : OP_TF_MatMul;
  for (int i = 0; steps.count == 2 && i < COUNT_OF(activations); i++)
    if (attr_is_string(steps.items[1],
                       op_info_of(op->context, activations[i])->name + strlen("tf.")))
      activation = activations[i];
  if (op->operands.count != 3 || steps.count != (activation ? 2 : 1) ||
      !attr_is_string(steps.items[0], "BiasAdd") || !has_floats(op_result(op, 0)) ||
      (is_conv && (!str_is(op_string(op, "filter_format"), "HWIO") ||
                   str_is(op_string(op, "data_format"), "NCHW_VECT_C"))))
    return;
  Builder builder = builder_before(op);
  Type type = result_type(op, 0);
  Value *value =
      build(&builder, id, SUBLIST(op->operands, 0, 2), type, rule_inherit(arena, op, id, NO_ATTRS));
  value = build(&builder, OP_TF_BiasAdd, VALUES(value, op_operand(op, 2)), type,
                ATTRS({"data_format", is_conv ? op_attr(op, "data_format") : NULL}));
  if (activation)
    value = build(
        &builder, activation, VALUES(value), type,
        ATTRS({"alpha", activation == OP_TF_LeakyRelu ? op_attr(op, "leakyrelu_alpha") : NULL}));
  op_replace_with(op, value);
}

static bool run_unfuse_kernels(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (op->id == OP_TF__FusedConv2D || op->id == OP_TF__FusedMatMul) unfuse(run->scratch, op);
  return true;
}

const Pass unfuse_kernels_pass = {
    .name = "tf-unfuse-kernels",
    .summary = "Write tf._FusedConv2D and tf._FusedMatMul with plain ops",
    .anchor = ON_FUNCTIONS,
    .run = run_unfuse_kernels,
};
