// From simplified `tf` or StableHLO ops to the `tfl` ops of a .tflite file, by exact rewrites only.
#include "rewrite/pass.h"

#define INFER "tf-shape-inference{solve-loops},"
#define SIMPLIFY "canonicalize{exact}, cse,"
#define OPTIMIZE SIMPLIFY "tfl-optimize-batch-matmul, tfl-optimize{exact},"

static void expand(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "tfl-mark-ieee-arithmetic,");
  buffer_puts(text, "stablehlo-mark-whole-axes, tfl-prepare-hlo, symbol-dce, tfl-legalize-hlo,");
  buffer_puts(text,
              "tfl-fuse-lstm-loops, tfl-lower-static-tensor-list{enable-dynamic-update-slice},"
              "tf-device-decompose-resource-ops, tfl-freeze-tables, tf-drop-unread-variables," INFER
                  SIMPLIFY "tfl-prepare-tf{exact unfold_batchmatmul=false}," INFER
              "tfl-legalize-tf{exact}," OPTIMIZE);
  // Only now, so that what LiteRT has one op for, such as gelu, has been recognised.
  buffer_puts(text,
              "tfl-legalize-via-exec, tfl-raise-to-tf{unsupported}, tfl-legalize-hashtables-tf,"
              "tfl-legalize-variables-tf, tfl-legalize-tf-while," OPTIMIZE
              "tfl-split-long-sums, tfl-keep-nonfinite," SIMPLIFY
              "tfl-drop-unused-assets, tfl-prefer-micro-builtins, tfl-split-selections, "
              "tfl-split-merged-operands, "
              "tfl-copy-shared-operands, tfl-copy-dynamic-outputs");
}

const Pass tfl_pipeline = {
    .name = "tfl-pipeline",
    .summary = "Turn tf ops into the builtin ops of a .tflite file",
    .expand = expand,
};
