// Lowers the ops of a function to the `exec` dialect (src/exec/lower has the patterns).
//
//   %y = "tf.Relu"(%x)      =>      %zero = "exec.const"() {value = dense<0.0>}
//                                   %y = "exec.max"(%x, %zero)
#include "exec/lower/lower.h"

#include "dialects/func/func.h"
#include "rewrite/pass.h"

static bool run(PassRun *run) {
  if (!func_return(run->op)) return true;
  lower_to_exec(func_body(run->op), run->scratch);
  func_update_type(run->op);
  return true;
}

const Pass exec_lower_pass = {
    .name = "exec-lower",
    .summary = "Lower ops to those that the runtime has kernels for",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
