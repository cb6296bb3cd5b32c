// Checks each `tfl` op against the limits of LiteRT's kernels: the types and ranks that they take.
//
//   %0 = "tfl.sin"(%x) : (tensor<2xi32>) -> tensor<2xi32>
//   error: 'tfl.sin' op operand #0 must be tensor of 32-bit float values
#include "rewrite/pass.h"

static bool run(PassRun *run) {
  CheckKind strictest = option_flag(run, "exact") ? CHECK_ACCURACY : CHECK_RUNTIME;
  bool ok = true;
  FOR_NESTED_OPS(op, run->op)
    if (op_in_dialect(op, "tfl")) ok &= verify_limits(op, strictest);
  return ok;
}

const Pass tfl_runtime_verify_pass = {
    .name = "tfl-runtime-verify",
    .summary = "Check that LiteRT has a kernel for each tfl op",
    .anchor = ON_FUNCTIONS,
    .options =
        PASS_OPTIONS({"exact", OPTION_FLAG, NULL,
                      "Also check that it computes rightly, with and without XNNPACK", NULL}),
    .run = run,
};
