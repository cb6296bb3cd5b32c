// Moves transpositions after arithmetic, where they merge with each other.
//
//   %0 = "tfl.transpose"(%x, %order)          %0 = tfl.add %x, %y
//   %1 = "tfl.transpose"(%y, %order)    =>    %2 = "tfl.transpose"(%0, %order)
//   %2 = tfl.add %0, %1
#include "passes/tfl/optimize/optimize.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

PATTERN(transpose_afterwards) {
  Ints order;
  int first = !transposition_of(scratch, op_operand(op, 0), &order);
  Value *moved = op_operand(op, first), *other = op_operand(op, 1 - first),
        *result = op_result(op, 0);
  if (!transposition_of(scratch, moved, &order) || !has_rank(result, order.count) ||
      is_quantized_per_axis(result->type))
    return false;
  Ints back = inverse_permutation(scratch, order);
  if (has_order(scratch, other, order))
    other = op_operand(other->op, 0);
  else if (!value_dense(other) || moved->type != result->type ||
           !(has_rank(other, 0) || has_rank(other, order.count)))
    return false;
  else if (!has_rank(other, 0))
    other = tfl_transpose(builder, other, back);

  Value *input = op_operand(moved->op, 0);
  Type type = type_permuted(result->type, back);
  Value *combined =
      copy_with(builder, op, first ? VALUES(other, input) : VALUES(input, other), type);
  return op_replace_with(
      op, copy_with(builder, moved->op, VALUES(combined, op_operand(moved->op, 1)), result->type));
}

#include "passes/opt_only/tfl/push_transposes.rules.inc"

static bool run_push_transposes(PassRun *run) {
  apply_patterns(run->op, &tfl_push_transpose_rules);
  return true;
}

const Pass tfl_push_transposes_pass = {
    .name = "tfl-push-transpose-through-ewise",
    .summary = "Move transpositions after element-wise arithmetic",
    .run = run_push_transposes,
};
