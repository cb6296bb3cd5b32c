// Writes the ops that TensorFlow's converter would leave with the builtins that LiteRT has. Such an
// op, of any dialect, is lowered to `exec`, and each primitive is written in turn. If one cannot
// be, the op stays as it was. Assertions are dropped.
//
//   %y = "tf.Cosh"(%x)    =>    %0 = "tfl.exp"(%x)
//                               %1 = "tfl.exp"("tfl.neg"(%x))
//                               %y = tfl.mul (tfl.add %0, %1), 0.5
#include "convert/exec_to_tfl/pass.h"

#include "convert/exec_to_tfl/patterns.h"
#include "dialects/func/func.h"
#include "dialects/stablehlo/idioms.h"

static bool is_legal(Op *op) {
  return !op_in_dialect(op, "exec") && !is_hlo_op(op) && is_supported_tfl(op);
}

// tfl-legalize-tf-while takes the control flow of `tf`.
static bool is_left_over(Op *op) {
  return !is_legal(op) && !(op_in_dialect(op, "tf") && op->regions.count) &&
         !op_has_trait(op, TRAIT_TERMINATOR);
}

void tfl_legalize_via_exec(Arena *arena, Ops ops) {
  // A `tf` op that is widened may then have a builtin of its own.
  PatternSets patterns = PATTERN_SETS(
      &tfl_equivalent_rules, &tfl_legalize_rules, &tfl_legalize_exact_rules, &tfl_window_rules,
      &tf_einsum_rules, &tf_lower_image_rules, &tfl_from_exec_rules, &tfl_from_exec_window_rules,
      &tfl_from_exec_suppression_rules, &tfl_from_exec_type_rules, &tfl_from_exec_complex_rules,
      &tfl_from_exec_rank_rules, &tfl_from_exec_linalg_rules, &tfl_from_exec_double_rules,
      EXEC_EXPANSIONS, &exec_tf_lowering_rules);
  // A builtin that a pattern has built is never lowered, as it would come back with LiteRT's
  // quirks.
  legalize_via_exec(
      arena, ops,
      (Target){patterns, is_legal,
               .entry_patterns = PATTERN_SETS(&tfl_widen_rules, &exec_lowering_rules)});
}

static bool run(PassRun *run) {
  Ops ops = {0};
  FOR_NESTED_OPS(op, run->op)
    if (is_left_over(op)) vec_push(run->scratch, &ops, op);
  tfl_legalize_via_exec(run->scratch, ops);
  if (ops.count && func_return(run->op)) func_update_type(run->op);
  return true;
}

const Pass tfl_legalize_via_exec_pass = {
    .name = "tfl-legalize-via-exec",
    .summary = "Write the ops that LiteRT lacks with the builtins that it has",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
