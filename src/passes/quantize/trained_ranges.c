// Turns the 8-bit fake quantization of activations into marks, so that they keep the ranges that
// training gave them. That of weights has folded by now, and leaves them on a grid of their own.
//
//   %y = "tf.FakeQuantWithMinMaxArgs"(%x)    =>    %q = "tfl.quantize"(%x)
//                                                  %y = "tfl.dequantize"(%q)
#include "passes/quantize/quantize.h"

static bool run_keep_trained_ranges(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    // With fewer steps than a byte has, the op still has to clamp and round by itself.
    if ((op->id != OP_TF_FakeQuantWithMinMaxArgs && op->id != OP_TF_FakeQuantWithMinMaxVars) ||
        op_int(op, "num_bits") != 8 || op_bool(op, "narrow_range") ||
        value_constant(op_operand(op, 0)) || operand_type(op, 0) != result_type(op, 0))
      continue;
    Type element = fake_quant_type(op, false);
    if (!element) continue;
    Builder builder = builder_before(op);
    op_replace_with(op,
                    quantize_and_back(&builder, op_operand(op, 0), with_signedness(element, true)));
  }
  return true;
}

const Pass tfl_keep_trained_ranges_pass = {
    .name = "tfl-keep-trained-ranges",
    .summary = "Turn the fake quantization of activations into marks",
    .anchor = ON_FUNCTIONS,
    .run = run_keep_trained_ranges,
};
