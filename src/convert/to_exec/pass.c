// Lowers the ops of a function to the `exec` dialect (src/convert/tf_to_exec has the patterns).
//
//   %y = "tf.Relu"(%x)      =>      %zero = "exec.const"() {value = dense<0.0>}
//                                   %y = "exec.max"(%x, %zero)
#include "convert/to_exec/lower.h"

#include "convert/tfl_to_exec/quantized.h"
#include "dialects/func/func.h"
#include "dialects/stablehlo/stablehlo.h"
#include "dialects/tfl/ids.h"
#include "rewrite/pass.h"

// Whether the op, if it is no function, and all within it are StableHLO. Its shapes may be open
// only if those of the function's inputs are.
static bool is_kept(const Op *root, bool may_be_open) {
  for (const Op *op = root; op; op = walk_next(op, root)) {
    if (op->id != OP_FUNC_func && op->id != OP_FUNC_return &&
        (!is_hlo_op(op) || op_in_dialect(op, "mhlo")))
      return false;
    FOR_EACH(result, op->results)
      if (!may_be_open && !type_is_static(result->type)) return false;
  }
  return true;
}

static bool run(PassRun *run) {
  if (!func_return(run->op)) return true;
  bool keeps_stablehlo = option_flag(run, "keep-stablehlo");
  bool may_be_open = false;
  FOR_EACH(input, func_type(run->op)->inputs)
    may_be_open |= type_is_tensor(input) && !type_is_static(input);
  if (keeps_stablehlo && is_kept(run->op, may_be_open)) return true;
  if (!expand_quantization(run->op, run->scratch)) return false;
  if (keeps_stablehlo) {
    FOR_OPS(op, func_body(run->op))
      if (!is_kept(op, may_be_open)) lower_op_to_exec(op, run->scratch);
  } else {
    lower_to_exec(func_body(run->op), run->scratch);
  }
  FOR_EACH(absent, ops_of_kind(run->scratch, run->op, OP_TFL_no_value))
    if (op_is_unused(absent)) op_erase(absent);
  func_update_type(run->op);
  return true;
}

const Pass exec_lower_pass = {
    .name = "exec-lower",
    .summary = "Lower ops to those that the runtime has kernels for",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"keep-stablehlo", OPTION_FLAG, NULL, "Leave the ops of StableHLO as they are", NULL}),
    .run = run,
};
