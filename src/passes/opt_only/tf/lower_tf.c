// Writes composite `tf` ops with simpler ones.
//
//   %0 = "tf.Square"(%x)    =>    %0 = "tf.Mul"(%x, %x)
#include "passes/tf/lowering/lowering.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

static bool run_lower_tf(PassRun *run) {
  PatternSets patterns =
      PATTERN_SETS(&tf_lower_math_rules, &tf_lower_layer_rules, &tf_lower_array_rules,
                   &tf_lower_image_rules, &tf_lower_inexact_rules);
  rewrite_greedily(run->op, (GreedyConfig){.patterns = patterns});
  return true;
}

const Pass lower_tf_pass = {
    .name = "test-tf-lower-tf",
    .summary = "Write composite tf ops with simpler ones",
    .anchor = ON_FUNCTIONS,
    .run = run_lower_tf,
};
