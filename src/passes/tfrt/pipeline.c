// From an imported model to TFRT.
#include <inttypes.h>

#include "rewrite/pass.h"

#define SIMPLIFY                                                                                   \
  "trestle-functional, tf-simple-device-assignment, optimize-tf-for-tfrt{exact},"                  \
  "tf-guarantee-all-funcs-one-use, tfrt-convert-ref-variables, canonicalize{exact},"               \
  "tf-shape-inference, inline{default-pipeline=}, symbol-dce,"                                     \
  "tf-saved-model-optimize-global-tensors,"                                                        \
  "tf-saved-model-freeze-global-tensors{allow-mutable-tensors}, cse,"

#define SIMPLIFY_CONTROL_FLOW                                                                      \
  "tfrt-reorder-tf-assert, tfrt-optimize-tf-control-flow-side-effect,"                             \
  "tfrt-remove-tf-if-const-args, tfrt-merge-tf-if-ops, tfrt-deduplicate-if-result,"                \
  "tfrt-deduplicate-functions-invoked-by-batch-function, tf-functional-control-flow-to-regions,"   \
  "inline{default-pipeline=}, tf-remove-unused-while-results,"                                     \
  "tf-region-control-flow-to-functional{pass-weights}, inline{default-pipeline=}, cse,"            \
  "tf-shape-inference, tf-launch-to-device-attribute, canonicalize{exact},"

static void expand_tfrt(PassRun *run, Buffer *text) {
  buffer_puts(text, SIMPLIFY SIMPLIFY_CONTROL_FLOW);
  if (option_flag(run, "decompose-resource-ops"))
    buffer_puts(text, "tf-device-decompose-resource-ops,");
  buffer_puts(text, "tf-simple-device-assignment, tf-tensor-device-copy, tf-fused-kernel-matcher,");
  if (option_flag(run, "sink-in-invariant-ops")) buffer_puts(text, "tfrt-sink-in-invariant-ops,");
  buffer_printf(text,
                "tfrt-lower-tf-savedmodel{hoist-invariant-ops=%d}, tf-to-tfrt{target-tpurt=%d "
                "tpu-use-core-selector=%d enable-while-parallel-iterations=%d "
                "tfrt-cost-threshold=%" PRId64 "}, tfrt-remove-device-attribute",
                option_flag(run, "hoist-invariant-ops"), option_flag(run, "target-tpurt"),
                option_flag(run, "tpu-use-core-selector"),
                option_flag(run, "enable-while-parallel-iterations"),
                option_int(run, "tfrt-cost-threshold"));
  if (option_flag(run, "enable-optimizer"))
    buffer_puts(
        text,
        ", func.func(canonicalize), inline, func.func(cse), tfrt-insert-fallback-tensor-copy");
}

const Pass tfrt_pipeline_pass = {
    .name = "tf-executor-to-tfrt-pipeline",
    .summary = "Simplify an imported model, and lower it to TFRT",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"enable-optimizer", OPTION_FLAG, NULL, "Simplify the result", NULL},
        {"decompose-resource-ops", OPTION_FLAG, NULL, "Leave only reads and writes of variables",
         NULL},
        {"sink-in-invariant-ops", OPTION_FLAG, NULL, "Run tfrt-sink-in-invariant-ops", NULL},
        {"hoist-invariant-ops", OPTION_FLAG, NULL, "As for tfrt-lower-tf-savedmodel", NULL},
        {"target-tpurt", OPTION_FLAG, NULL, "As for tf-to-tfrt", NULL},
        {"tpu-use-core-selector", OPTION_FLAG, "true", "As for tf-to-tfrt", NULL},
        {"enable-while-parallel-iterations", OPTION_FLAG, NULL, "As for tf-to-tfrt", NULL},
        {"tfrt-cost-threshold", OPTION_INT, "1", "As for tf-to-tfrt", NULL}),
    .expand = expand_tfrt,
};
