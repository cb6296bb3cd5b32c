// Replaces each stablehlo.composite by a call of the function that says what it means.
//
//   %0 = stablehlo.composite "my.gelu" %x {decomposition = @gelu}    =>    %0 = call @gelu(%x)
#include "dialects/func/func.h"
#include "dialects/stablehlo/ids.h"
#include "rewrite/pass.h"

static bool run(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_STABLEHLO_composite)) {
    op_set_attrs(op, attr_dict(run->context, ATTRS({"callee", op_attr(op, "decomposition")})));
    op_set_kind(op, OP_FUNC_call);
  }
  return true;
}

const Pass composite_to_call_pass = {
    .name = "stablehlo-legalize-composite-to-call",
    .summary = "Replace composite ops by calls of their decompositions",
    .run = run,
};
