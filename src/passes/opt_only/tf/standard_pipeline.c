// TensorFlow's usual clean-up of an imported graph: prune it, fuse its islands, simplify, infer
// shapes and optimise.
#include "rewrite/pass.h"

static void expand_standard(PassRun *run, Buffer *text) {
  buffer_puts(text, "tf-executor-graph-pruning,tf-executor-island-coarsening,");
  if (option_flag(run, "form-clusters")) buffer_puts(text, "tf-device-cluster-formation,");
  buffer_puts(text,
              option_flag(run, "enable-stablehlo-shape-propagation")
                  ? "func.func(canonicalize),tf-shape-inference{enable-stablehlo-propagation},"
                  : "func.func(canonicalize),tf-shape-inference,");
  if (option_flag(run, "enable-inliner")) buffer_puts(text, "inline,");
  buffer_puts(text, "symbol-dce,func.func(tf-optimize,cse)");
}

const Pass tf_standard_pipeline_pass = {
    .name = "tf-standard-pipeline",
    .summary = "Prune, simplify and optimise an imported graph",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"enable-inliner", OPTION_FLAG, NULL, "Inline calls", NULL},
        {"enable-stablehlo-shape-propagation", OPTION_FLAG, NULL, "As for tf-shape-inference",
         NULL},
        {"form-clusters", OPTION_FLAG, NULL, "Group the ops of each device into launches", NULL}),
    .expand = expand_standard,
};
