// Fuses and simplifies `tfl` ops: activations and constants go into the layers before or after
// them, spelled-out functions become builtin ones, and needless reshapes and transpositions go.
//
//   %0 = "tfl.conv_2d"(%x, %filter, %bias)
//   %1 = tfl.mul %0, %scale                   =>    %2 = "tfl.conv_2d"(%x, %filter2, %bias2)
//   %2 = "tfl.relu"(%1)                                  {fused_activation_function = "RELU"}
#include "passes/tfl/optimize/optimize.h"

#include "rewrite/greedy.h"
#include "rewrite/pass.h"

static void add_sets(PassRun *run, GreedyConfig *config, PatternSets sets) {
  FOR_EACH(set, sets) {
    if (!set->is_inexact || config->with_inexact_patterns)
      vec_push(run->scratch, &config->patterns, set);
  }
}

static bool run_optimize(PassRun *run) {
  GreedyConfig config = {.with_canonical_patterns = option_flag(run, "enable-canonicalization"),
                         .with_inexact_patterns = !option_flag(run, "exact")};
  add_sets(run, &config,
           PATTERN_SETS(&tfl_composite_rules, &tfl_activation_rules, &tfl_logic_rules,
                        &tfl_weight_rules, &tfl_padding_rules, &tfl_product_rules,
                        &tfl_reshape_rules, &tfl_transpose_rules, &tfl_slice_rules,
                        &tfl_inexact_activation_rules, &tfl_inexact_logic_rules,
                        &tfl_inexact_weight_rules, &tfl_inexact_slice_rules));
  if (!option_flag(run, "disable-fuse-mul-and-fc"))
    add_sets(run, &config, PATTERN_SETS(&tfl_scale_before_product_rules));
  rewrite_greedily(run->op, config);
  add_sets(run, &config,
           PATTERN_SETS(&tfl_late_weight_rules, &tfl_late_product_rules,
                        &tfl_transposed_factor_rules, &tfl_late_transpose_rules,
                        &tfl_inexact_late_weight_rules));
  rewrite_greedily(run->op, config);
  return true;
}

const Pass tfl_optimize_pass = {
    .name = "tfl-optimize",
    .summary = "Fuse and simplify tfl ops",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"enable-canonicalization", OPTION_FLAG, "true", "Apply the canonical patterns too", NULL},
        {"disable-fuse-mul-and-fc", OPTION_FLAG, NULL,
         "Keep a product with a vector out of the fully connected layer after it", NULL},
        {"exact", OPTION_FLAG, NULL,
         "Leave out the patterns that change results by more than rounding", NULL}),
    .run = run_optimize,
};
