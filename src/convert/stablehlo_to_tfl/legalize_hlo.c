// Rewrites StableHLO or mhlo ops as tfl ops. Those that it has no pattern for stay as they are.
//
//   %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1]
//     =>    %0 = "tfl.sum"(%x, %axes) <{keep_dims = false}>
//
// It takes convolutions and pools only in tfl's layouts, and a few of its rules hold only for
// tame operands: a remainder of positive numbers, a gather within bounds. tfl-prepare-hlo brings
// any program into that form.
#include "convert/stablehlo_to_tfl/legalize_hlo.h"

#include "rewrite/greedy.h"
#include "rewrite/pass.h"
#include "rewrite/pattern_index.h"

static bool run(PassRun *run) {
  rewrite_greedily(
      run->op, (GreedyConfig){.patterns = PATTERN_SETS(&hlo_idioms_rules, &hlo_average_pool_rules,
                                                       &hlo_broadcasting_rules),
                              .no_folding = true,
                              .filter = hlo_is_on_tensors});
  PatternSets sets = PATTERN_SETS(&hlo_elementwise_rules, &hlo_layout_rules, &hlo_gather_rules,
                                  &hlo_products_rules, &hlo_regions_rules, &hlo_pools_rules);
  Arena *scratch = arena_create(run->scratch);
  // From the last op to the first, so that a pattern finds its operands as they were.
  for (Ops ops = ops_preorder(run->scratch, run->op); ops.count; arena_reset(scratch)) {
    Op *op = vec_pop(&ops);
    if (is_hlo_op(op) && hlo_is_on_tensors(op)) apply_first_pattern(sets, op, scratch);
  }
  return true;
}

const Pass legalize_hlo_pass = {
    .name = "tfl-legalize-hlo",
    .summary = "Rewrite StableHLO ops as tfl ops",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
