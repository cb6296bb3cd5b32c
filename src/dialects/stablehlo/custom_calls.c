// The conventions of custom calls.
#include "dialects/func/func.h"
#include "dialects/stablehlo/build.h"

Op *hlo_called_computation(const Op *call) {
  Attr list = op_attr(call, "called_computations");
  Op *func = list && list->items.count == 1 ? symbol_lookup(call, list->items.items[0]) : NULL;
  return op_is(func, OP_FUNC_func) && func_return(func) ? func : NULL;
}

void hlo_copy_computation(Op *op, const Op *func) {
  region_take_blocks(op_region(op, 0), op_region(op_clone(func, NULL), 0));
  op_set_kind(op_body(op, 0)->last, OP_STABLEHLO_return);
}

Value *hlo_result_shape_operand(const Op *call, int result) {
  Attr indices = op_attr(call, SHAPE_OPERANDS);
  if (!hlo_is_list(indices, DT_I64) || dense_count(indices) != call->results.count) return NULL;
  int64_t index = dense_int(indices, result);
  return index >= 0 && index < call->operands.count ? op_operand(call, (int)index) : NULL;
}

bool hlo_keep_if_valid(Op *op) {
  op->context->muted++;
  bool is_valid = verify(op);
  op->context->muted--;
  if (!is_valid) op_erase(op);
  return is_valid;
}
