// Rewrites tfl ops as the tf ops that compute the same. One that has no such form, as a custom op
// has none, stays. Quantized ops need tfl-expand-quantization first.
//
//   %0 = tfl.add %x, %y {fused_activation_function = "RELU"}    =>    %0 = "tf.AddV2"(%x, %y)
//                                                                     %1 = "tf.Relu"(%0)
#include "dialects/quant/types.h"
#include "dialects/tf/tf.h"
#include "dialects/tfl/meaning/meaning.h"
#include "dialects/tfl/tfl.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

static bool is_tfl(const Op *op) { return op->info->dialect == &tfl_dialect; }

static bool is_unsupported(const Op *op) {
  FOR_EACH(operand, op->operands)
    if (is_quantized(operand->type)) return false;
  return is_tfl(op) && !tfl_is_supported((Op *)op);
}

static bool run_raise_to_tf(PassRun *run) {
  bool has_tfl = false, takes_all = !option_flag(run, "unsupported");
  FOR_NESTED_OPS(op, run->op) {
    has_tfl |= is_tfl(op);
    if (takes_all && (op->id == OP_ARITH_constant || op->id == OP_TFL_pseudo_const) &&
        value_dense(op_result(op, 0)) && type_is_tensor(result_type(op, 0)))
      op_set_kind(op, OP_TF_Const);
  }
  GreedyConfig config = {.patterns = PATTERN_SETS(TFL_MEANING),
                         .top_down = true,
                         .no_folding = true,
                         .keep_constants_in_place = true,
                         .filter = takes_all ? is_tfl : is_unsupported};
  if (has_tfl) rewrite_greedily(run->op, config);
  return true;
}

const Pass raise_to_tf_pass = {
    .name = "tfl-raise-to-tf",
    .summary = "Rewrite tfl ops as the tf ops that compute the same",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS({"unsupported", OPTION_FLAG, NULL,
                             "Take only the ops that LiteRT has no kernel for as they are", NULL}),
    .run = run_raise_to_tf,
};
