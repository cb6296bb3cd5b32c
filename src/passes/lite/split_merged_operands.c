// Gives each state operand of a recurrent layer a constant of its own. LiteRT updates the state in
// place, so two that start equal must not share a tensor.
//
//   "tfl.unidirectional_sequence_lstm"(..., %zeros, %zeros, ...)
// becomes
//   "tfl.unidirectional_sequence_lstm"(..., %zeros, %zeros_copy, ...)
#include "passes/lite/lite.h"

// A copy, before `user`, of the constant and of any tfl.dequantize after it. NULL for another
// value.
static Value *copy_of(Value *value, Op *user) {
  Op *source = value->op;
  Value *stored = op_is(source, OP_TFL_dequantize) ? op_operand(source, 0) : NULL;
  if (!source || (stored ? !stored->op || stored->op->operands.count : source->operands.count))
    return NULL;
  Builder builder = builder_before(user);
  if (stored) stored = op_result(builder_insert(&builder, op_clone(stored->op, NULL)), 0);
  Op *copy = builder_insert(&builder, op_clone(source, NULL));
  if (stored) op_set_operand(copy, 0, stored);
  return op_result(copy, 0);
}

static bool run(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    for (int i = 0; i < op->operands.count; i++) {
      Value *state = op_operand(op, i);
      bool is_shared = !one_use(state) ||
                       (op_is(state->op, OP_TFL_dequantize) && !one_use(op_operand(state->op, 0)));
      if (!is_shared || !tfl_is_state_operand(op, i)) continue;
      Value *copy = copy_of(state, op);
      if (!copy)
        return op_error(op, "shares its state, operand #%d, and that is not a constant", i);
      op_set_operand(op, i, copy);
    }
  }
  return true;
}

const Pass tfl_split_merged_operands_pass = {
    .name = "tfl-split-merged-operands",
    .summary = "Give each state of a recurrent layer a tensor of its own",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
