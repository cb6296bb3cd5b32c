// Works around a fault of XNNPACK. It turns a run of element-wise ops between two quantized tensors
// into one table, and loses the axes that a constant of one element adds on the way.
//
//   %y = tfl.add(%x, %c) : tensor<8xf32>, tensor<1x1xf32>   =>   %0 = "tfl.expand_dims"(%x, %zero)
//                                                                %y = tfl.add(%0, %c)
#include "passes/quantize/quantize.h"

static void expand_operand(Op *op, int index, const Value *other) {
  Value *operand = op_operand(op, index);
  if (!is_real(operand) || !is_ranked(operand) || value_dense(operand) || !value_dense(other) ||
      type_element_count(other->type) != 1)
    return;
  Builder builder = builder_before(op);
  while (operand->type->rank < other->type->rank)
    operand =
        build(&builder, OP_TFL_expand_dims, VALUES(operand, tfl_i32(&builder, 0)), NULL, NO_ATTRS);
  op_set_operand(op, index, operand);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->info->dialect != &tfl_dialect || !op_has_trait(op, TRAIT_TF_BROADCASTABLE) ||
        op->operands.count != 2)
      continue;
    for (int i = 0; i < 2; i++) expand_operand(op, i, op_operand(op, 1 - i));
  }
  return true;
}

const Pass tfl_expand_ranks_pass = {
    .name = "tfl-expand-ranks",
    .summary = "Add the axes that an operand would gain from a constant of one element",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
