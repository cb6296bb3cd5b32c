// Folds ops, erases dead ones, and applies the canonical patterns of every dialect.
//
//   %0 = "tf.Neg"(%y)
//   %1 = "tf.Sub"(%x, %0)    =>    %1 = "tf.AddV2"(%x, %y)
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

static bool run_canonicalize(PassRun *run) {
  int64_t rounds = option_int(run, "max-iterations");
  const char *simplify = option_string(run, "region-simplify");
  GreedyConfig config = {
      .with_canonical_patterns = true,
      .with_inexact_patterns = !option_flag(run, "exact"),
      .top_down = option_flag(run, "top-down"),
      .keep_unreachable_blocks = !strcmp(simplify, "disabled") || !strcmp(simplify, "false"),
      .max_rounds = rounds < 0 ? INT32_MAX : (int)min_int(rounds, INT32_MAX),
  };
  return rewrite_greedily(run->op, config) || !option_flag(run, "test-convergence") ||
         op_report(run->op, SEVERITY_ERROR, "canonicalization did not come to rest");
}

const Pass canonicalize_pass = {
    .name = "canonicalize",
    .summary = "Fold ops and apply the canonical patterns",
    .options = PASS_OPTIONS(
        {"top-down", OPTION_FLAG, "true", "Visit the ops from first to last", NULL},
        {"exact", OPTION_FLAG, NULL, "Leave out the patterns that may change results", NULL},
        {"max-iterations", OPTION_INT, "10", "The most rounds over the IR; -1 for no limit", NULL},
        {"region-simplify", OPTION_STRING, "normal", "Whether unreachable blocks are erased",
         "disabled|normal|aggressive|false|true"},
        {"test-convergence", OPTION_FLAG, NULL, "Fail if the rounds do not suffice", NULL}),
    .run = run_canonicalize,
};
