#include "convert/exec_to_program/fold_layout.h"

#include "dialects/exec/exec.h"
#include "ir/weights.h"

Attr fold_layout(Arena *scratch, const Value *value) {
  const Op *op = value->op;
  Attr weights = op->operands.count ? value_dense(op_operand(op, 0)) : NULL;
  if (!holds_weights(weights) || !type_is_tensor(value->type) ||
      type_element(value->type) != type_element(weights->type) ||
      type_element_count(value->type) != dense_count(weights))
    return NULL;
  if (op->id == OP_EXEC_reshape || op->id == OP_EXEC_expand_dims || op->id == OP_EXEC_squeeze)
    return dense_reshape(weights, value->type);
  Ints order;
  return op->id == OP_EXEC_transpose && value_ints(scratch, op_operand(op, 1), &order)
             ? weights_transposed(weights, order)
             : NULL;
}
