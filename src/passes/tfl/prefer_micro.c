// Of two builtins that do the same, takes the one that TensorFlow Lite Micro has too.
//
//   %0 = "tfl.select"(%condition, %x, %y)    =>    %0 = "tfl.select_v2"(%condition, %x, %y)
#include "passes/tfl/lite.h"

// A tfl.select also takes a vector of conditions, for the rows of its other operands.
static void use_broadcasting_select(Op *op) {
  const Value *condition = op_operand(op, 0);
  if (!has_rank(condition, 0) && !has_rank(condition, result_type(op, 0)->rank)) return;
  op_set_kind(op, OP_TFL_select_v2);
  if (!tfl_is_supported(op)) op_set_kind(op, OP_TFL_select);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TFL_select)) use_broadcasting_select(op);
  return true;
}

const Pass tfl_prefer_micro_pass = {
    .name = "tfl-prefer-micro-builtins",
    .summary = "Of two builtins that do the same, take the one that TensorFlow Lite Micro has",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
