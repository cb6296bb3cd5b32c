// Copies each result whose size LiteRT learns only while its op runs. Such a tensor lives on the
// heap, and LiteRT's Python interface refuses to read one of those when it is empty. A copy's size
// is known beforehand.
//
//   return %loop_result   =>   %0 = "tfl.concatenation"(%loop_result); return %0
#include "dialects/func/func.h"
#include "passes/lite/lite.h"

static bool is_sized_by_data(const Op *op) {
  switch (op->id) {
  case OP_TFL_while:
  case OP_TFL_if:
  case OP_TFL_where:
  case OP_TFL_unique:
  case OP_TFL_fill:
  case OP_TFL_range: return true;
  case OP_TFL_reshape:
  case OP_TFL_broadcast_to:
  case OP_TFL_tile:
  case OP_TFL_pad:
  case OP_TFL_slice:
  case OP_TFL_strided_slice:
  case OP_TFL_scatter_nd:
  case OP_TFL_topk_v2:
    for (int i = 1; i < op->operands.count; i++)
      if (!value_dense(op_operand(op, i))) return true;
    return false;
  default: return false;
  }
}

static bool run(PassRun *run) {
  Op *exit = func_return(run->op);
  if (!exit || !symbol_is_public(run->op)) return true;
  Builder builder = builder_before(exit);
  for (int i = 0; i < exit->operands.count; i++) {
    Value *result = op_operand(exit, i);
    if (!result->op || !is_ranked(result) || has_static_shape(result) ||
        !is_sized_by_data(result->op))
      continue;
    Value *copy = build(&builder, OP_TFL_concatenation, VALUES(result), result->type,
                        ATTRS({"axis", attr_i32(run->context, 0)},
                              {ACTIVATION, attr_string(run->context, "NONE")}));
    if (tfl_is_supported(copy->op))
      op_set_operand(exit, i, copy);
    else
      op_erase(copy->op);
  }
  return true;
}

const Pass tfl_copy_dynamic_outputs_pass = {
    .name = "tfl-copy-dynamic-outputs",
    .summary = "Copy the results whose size depends on data, so that empty ones can be read",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
