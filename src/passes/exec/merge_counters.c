// Merges the variables of a loop that start alike and step alike. TensorFlow gives each loop a
// counter of its own, beside the one that the model has.
//
//   exec.while(%zero, %zero) {                   exec.while(%zero) {
//     exec.yield(%i + %one, %j + %one)     =>      exec.yield(%i + %one)
#include "passes/exec/counters.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

// The amount from outside the loop that the variable steps by, or NULL.
static Value *step_of(const Op *loop, int index) {
  Value *step = counter_step(op_body(loop, 1), index);
  return step && value_block(step) != op_body(loop, 1) ? step : NULL;
}

static bool count_alike(const Op *loop, int a, int b) {
  FOR_EACH(region, loop->regions) {
    if (block_arg(region->first, a)->type != block_arg(region->first, b)->type) return false;
  }
  return result_type(loop, a) == result_type(loop, b) && step_of(loop, a) == step_of(loop, b);
}

static void merge_counters(Arena *arena, Op *loop) {
  PtrMap first_from = {.arena = arena}; // The result of the first counter with each start.
  bool *is_merged = NEW_ARRAY(arena, bool, loop->operands.count);
  FOR_EACH(result, loop->results) {
    if (!step_of(loop, result->index)) continue;
    Value *start = op_operand(loop, result->index), *first = map_get(&first_from, start);
    if (!first) map_put(&first_from, start, result);
    if (!first || !count_alike(loop, first->index, result->index)) continue;
    is_merged[result->index] = true;
    value_replace_uses(result, first);
    FOR_EACH(region, loop->regions) {
      value_replace_uses(block_arg(region->first, result->index),
                         block_arg(region->first, first->index));
    }
  }
  op_erase_operands(op_body(loop, 1)->last, is_merged);
  FOR_EACH(region, loop->regions) block_erase_args(region->first, is_merged);
  op_erase_operands(loop, is_merged);
  op_erase_results(loop, is_merged);
}

static bool run(PassRun *run) {
  FOR_EACH(loop, ops_of_kind(run->scratch, run->op, OP_EXEC_while))
    merge_counters(run->scratch, loop);
  return true;
}

const Pass exec_merge_counters_pass = {
    .name = "exec-merge-counters",
    .summary = "Keep one of the counters of a loop that always hold the same value",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
