// From simplified `tf` or StableHLO ops to the `tfl` ops of a .tflite file, by exact rewrites only.
#include "rewrite/pass.h"

#define INFER "tf-shape-inference{solve-loops},"
#define SIMPLIFY "canonicalize{exact}, cse,"
#define OPTIMIZE SIMPLIFY "tfl-optimize-batch-matmul, tfl-optimize{exact},"

static void expand(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "tfl-mark-ieee-arithmetic,");
  // tfl-legalize-hlo loses precision in the first ops here, and takes only tame cases of the rest.
  buffer_puts(text,
              "stablehlo-to-tf{only=log_plus_one,exponential_minus_one,"
              "shift_right_logical,shift_right_arithmetic,reverse},"
              "tfl-prepare-hlo, tfl-legalize-hlo, stablehlo-to-tf, tfl-raise-to-tf{unsupported},");
  buffer_puts(text,
              "tfl-fuse-lstm-loops, tfl-lower-static-tensor-list{enable-dynamic-update-slice},"
              "tf-device-decompose-resource-ops, tf-drop-unread-variables," INFER SIMPLIFY
              "tfl-prepare-tf{exact unfold_batchmatmul=false}," INFER
              "tfl-legalize-tf{exact}," OPTIMIZE);
  // Only now, so that what LiteRT has one op for, such as gelu, has been recognised.
  buffer_puts(text, "tfl-legalize-tf{exact decompose}, tfl-legalize-hashtables-tf,"
                    "tfl-legalize-variables-tf, tfl-legalize-tf-while," OPTIMIZE
                    "tfl-split-long-sums, tfl-keep-nonfinite," SIMPLIFY
                    "tfl-prefer-micro-builtins, tfl-split-selections, tfl-split-merged-operands, "
                    "tfl-copy-shared-operands, tfl-copy-dynamic-outputs");
}

const Pass tfl_pipeline = {
    .name = "tfl-pipeline",
    .summary = "Turn tf ops into the builtin ops of a .tflite file",
    .expand = expand,
};
