// Gives each state operand of a recurrent layer a constant of its own. LiteRT updates the state in
// place, so two that start equal must not share a tensor.
//
//   "tfl.unidirectional_sequence_lstm"(..., %zeros, %zeros, ...)
// becomes
//   "tfl.unidirectional_sequence_lstm"(..., %zeros, %zeros_copy, ...)
#include "passes/tfl/lite.h"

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

// The first layer that asks may have a value that only layers use, and only as their state.
static bool claim(PtrMap *claimed, const Value *state) {
  if (!map_add(claimed, state)) return false;
  FOR_USES(use, state)
    if (!tfl_is_state_operand(use->op, use_index(use))) return false;
  return !op_is(state->op, OP_TFL_dequantize) || one_use(op_operand(state->op, 0));
}

static bool run(PassRun *run) {
  PtrMap claimed = {.arena = run->scratch};
  FOR_NESTED_OPS(op, run->op) {
    for (int i = 0; i < op->operands.count; i++) {
      if (!tfl_is_state_operand(op, i) || claim(&claimed, op_operand(op, i))) continue;
      Value *copy = copy_of(op_operand(op, i), op);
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
