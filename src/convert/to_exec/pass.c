// Lowers the ops of a function to the `exec` dialect (src/convert/tf_to_exec has the patterns).
//
//   %y = "tf.Relu"(%x)      =>      %zero = "exec.const"() {value = dense<0.0>}
//                                   %y = "exec.max"(%x, %zero)
#include "convert/to_exec/lower.h"

#include "convert/tfl_to_exec/quantized.h"
#include "dialects/func/func.h"
#include "dialects/tfl/ids.h"
#include "rewrite/pass.h"

static bool is_static_stablehlo(const Op *func) {
  FOR_NESTED_OPS(op, func) {
    if (op == func_return(func)) continue;
    if (!op->id || !(op_in_dialect(op, "stablehlo") || op_in_dialect(op, "chlo"))) return false;
    FOR_EACH(result, op->results)
      if (!type_is_static(result->type)) return false;
  }
  return true;
}

static bool run(PassRun *run) {
  if (!func_return(run->op)) return true;
  if (option_flag(run, "keep-stablehlo") && is_static_stablehlo(run->op)) return true;
  if (!expand_quantization(run->op, run->scratch)) return false;
  lower_to_exec(func_body(run->op), run->scratch);
  FOR_EACH(absent, ops_of_kind(run->scratch, run->op, OP_TFL_no_value))
    if (op_is_unused(absent)) op_erase(absent);
  func_update_type(run->op);
  return true;
}

const Pass exec_lower_pass = {
    .name = "exec-lower",
    .summary = "Lower ops to those that the runtime has kernels for",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS({"keep-stablehlo", OPTION_FLAG, NULL,
                             "Leave a function that is all StableHLO with static shapes", NULL}),
    .run = run,
};
