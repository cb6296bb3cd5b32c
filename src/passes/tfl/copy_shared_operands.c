// Works around a fault of LiteRT's memory planner. It lets some ops overwrite an operand that
// nothing else uses. Behind a reshape it counts the uses of the first tensor in that memory only,
// and so misses those of a tensor that was itself computed in place.
//
//   %1 = tfl.add %0, %a                  %3 would overwrite %1, so it gets a copy:
//   %2 = "tfl.reshape"(%1, %shape)         %copy = "tfl.maximum"(%2, %2)
//   %3 = tfl.mul %2, %b                    %3 = tfl.mul %copy, %b
//   %4 = "tfl.tanh"(%1)
#include "passes/tfl/lite.h"

static bool is_view(const Op *op) {
  return op &&
         ints_contain(INTS(OP_TFL_reshape, OP_TFL_squeeze, OP_TFL_expand_dims, OP_TFL_bitcast),
                      op->id);
}

static bool may_overwrite(const Op *op) {
  return op && ints_contain(INTS(OP_TFL_add, OP_TFL_sub, OP_TFL_mul, OP_TFL_div, OP_TFL_softmax,
                                 OP_TFL_dynamic_update_slice),
                            op->id);
}

static bool is_needed_after(const Value *value, const Op *view, const Op *writer) {
  FOR_USES(use, value) {
    const Op *user = op_ancestor_in(use->op, writer->block);
    if (user != view && (is_view(user) || user == writer || op_is_before(writer, user)))
      return true;
  }
  return false;
}

static bool is_at_risk(const Value *operand, const Op *writer) {
  if (!one_use(operand)) return false;
  for (const Op *view = operand->op; is_view(view); view = op_operand(view, 0)->op) {
    const Value *source = op_operand(view, 0);
    if (value_block(source) != writer->block) return false;
    if (!one_use(source))
      return (is_view(source->op) || may_overwrite(source->op)) &&
             is_needed_after(source, view, writer);
  }
  return false;
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    for (int i = 0; may_overwrite(op) && i < op->operands.count; i++) {
      Value *operand = op_operand(op, i);
      if (!is_at_risk(operand, op)) continue;
      Builder builder = builder_before(op);
      Value *copy =
          build(&builder, OP_TFL_maximum, VALUES(operand, operand), operand->type, NO_ATTRS);
      if (tfl_is_supported(copy->op))
        op_set_operand(op, i, copy);
      else
        op_erase(copy->op);
    }
  }
  return true;
}

const Pass tfl_copy_shared_operands_pass = {
    .name = "tfl-copy-shared-operands",
    .summary = "Copy the operands that LiteRT would overwrite while they are still needed",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
