// Rewrites StableHLO or mhlo ops as tfl ops. Those that it has no pattern for stay as they are.
//
//   %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1]
//     =>    %0 = "tfl.sum"(%x, %axes) <{keep_dims = false}>
//
// It takes convolutions and pools only in tfl's layouts, and a few of its rules hold only for
// tame operands: a remainder of positive numbers, a gather within bounds. tfl-prepare-hlo brings
// most ops into that form, and the option `exact` leaves the others to tfl-legalize-via-exec.
#include "convert/stablehlo_to_tfl/legalize_hlo.h"

#include "passes/tfl/lite.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"
#include "rewrite/pattern_index.h"

static bool has_exact_pattern(const Op *op) {
  // LiteRT cannot compute in u64, but JAX's counters of that type are constants, which `exec`
  // folds.
  FOR_EACH(value, op->operands.count ? op->operands : op->results)
    if (has_dtype(value, DT_U64) && !op->regions.count) return false;
  switch (op->id) {
  case OP_STABLEHLO_log_plus_one:
  case OP_STABLEHLO_exponential_minus_one:
  case OP_STABLEHLO_shift_right_logical:
  case OP_STABLEHLO_shift_right_arithmetic:
  case OP_STABLEHLO_reverse: return false;
  // A builtin takes all bytes for quantized ones.
  case OP_STABLEHLO_reduce:
    return !has_dtype(op_operand(op, 0), DT_I8) && !has_dtype(op_operand(op, 0), DT_U8);
  default: return true;
  }
}

static bool run(PassRun *run) {
  rewrite_greedily(
      run->op, (GreedyConfig){.patterns = PATTERN_SETS(&hlo_idioms_rules, &hlo_average_pool_rules,
                                                       &hlo_broadcasting_rules),
                              .no_folding = true,
                              .filter = hlo_is_on_tensors});
  PatternSets sets = PATTERN_SETS(&hlo_elementwise_rules, &hlo_layout_rules, &hlo_gather_rules,
                                  &hlo_products_rules, &hlo_regions_rules, &hlo_pools_rules);
  bool is_exact = option_flag(run, "exact");
  Arena *scratch = arena_create(run->scratch);
  // From the last op to the first, so that a pattern finds its operands as they were.
  for (Ops ops = ops_preorder(run->scratch, run->op); ops.count; arena_reset(scratch)) {
    Op *op = vec_pop(&ops);
    if (is_hlo_op(op) && hlo_is_on_tensors(op) && (!is_exact || has_exact_pattern(op)))
      apply_first_pattern(sets, op, scratch);
  }
  return true;
}

const Pass legalize_hlo_pass = {
    .name = "tfl-legalize-hlo",
    .summary = "Rewrite StableHLO ops as tfl ops",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(EXACT_OPTION),
    .run = run,
};
