// Takes the input projection of a recurrent layer out of its loop. One product for the whole
// sequence reads the weights once, where the loop read them at every step.
//
//   exec.while {                                    %all = exec.fused_dense(%sequence)
//     %x = exec.gather(%sequence, %counter)    =>   exec.while {
//     %y = exec.fused_dense(%x)                       %y = exec.gather(%all, %counter)
#include "dialects/exec/fused.h"
#include "passes/exec/counters.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

// Such a loop is taken to visit most of the sequence.
static bool is_counter(const Value *value, const Block *body) {
  if (value->block != body || !has_rank(value, 0) || value->index >= body->last->operands.count)
    return false;
  const Value *step = counter_step(body, value->index);
  int64_t amount;
  return step && value_int(step, &amount) && amount == 1;
}

static void hoist(Arena *arena, Op *dense) {
  // A hybrid layer first rounds each row of its input, which moves along with it.
  Op *loop = op_parent(dense), *rounding = defined_by(op_operand(dense, 0), OP_EXEC_round_rows);
  Op *gather = defined_by(op_operand(rounding ? rounding : dense, 0), OP_EXEC_gather);
  int64_t axis;
  if (!op_is(loop, OP_EXEC_while) || dense->block != op_body(loop, 1) || layer_residual(dense) ||
      !has_constant_weights(dense) || !gather || !is_counter(op_operand(gather, 1), dense->block) ||
      !value_int(op_operand(gather, 2), &axis) || axis ||
      (op_has_attr(gather, "out_of_range") &&
       !attr_is_string(op_attr(gather, "out_of_range"), "clamp")))
    return;
  Value *sequence = op_operand(gather, 0), *result = op_result(dense, 0);
  if (value_block(sequence) == dense->block || value_constant(sequence) || !is_ranked(result) ||
      !is_ranked(sequence) || sequence->type->rank <= op_int(dense, "depth_rank"))
    return;
  if (rounding && op_int(rounding, "row_rank") >= sequence->type->rank) return;
  if (rounding) {
    Builder outside = builder_before(loop);
    sequence = op_result(
        rule_copy(&outside, rounding, VALUES(sequence), TYPES(sequence->type), NO_ATTRS), 0);
  }
  Ints dims = dims_concat(arena, INTS(type_dim(sequence->type, 0)), result->type->dims);
  Builder builder = builder_before(dense);
  Value *step =
      build(&builder, OP_EXEC_gather, gather->operands, result->type, gather->attrs->entries);
  value_replace_uses(result, step);
  op_set_operand(step->op, 0, result);
  op_set_operand(dense, 0, sequence);
  value_set_type(result, type_with_dims(result->type, dims));
  for (int i = LAYER_WEIGHTS; i < LAYER_RESIDUAL; i++)
    if (op_contains(loop, op_operand(dense, i)->op)) op_move_before(op_operand(dense, i)->op, loop);
  op_move_before(dense, loop);
  if (rounding && op_is_unused(rounding)) op_erase(rounding);
  if (op_is_unused(gather)) op_erase(gather);
}

static bool run(PassRun *run) {
  FOR_EACH(dense, ops_of_kind(run->scratch, run->op, OP_EXEC_fused_dense))
    hoist(run->scratch, dense);
  return true;
}

const Pass exec_hoist_projections_pass = {
    .name = "exec-hoist-projections",
    .summary = "Multiply a whole sequence before the loop that multiplied each of its steps",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
