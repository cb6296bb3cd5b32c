// Turns the `tf` ops that are left after legalization into Flex ops or custom ops. Those that
// LiteRT registers as custom ops need no option.
//
//   %0 = "tf.Qr"(%x)    =>    %0 = "tfl.custom"(%x) <{custom_code = "FlexQr", custom_option = ...}>
#include <math.h>

#include "dialects/exec/exec.h"
#include "dialects/tf/tf.h"
#include "formats/custom_ops/custom_ops.h"
#include "rewrite/pass.h"

// A .tflite file has no place for the functions that an op refers to.
static bool stands_alone(Arena *scratch, Op *op) {
  return op_in_dialect(op, "tf") && !op->regions.count &&
         !op_has_trait(op, TRAIT_TERMINATOR | TRAIT_CONSTANT) && !op_symbol_uses(scratch, op).count;
}

// Its Mfcc cuts the frequencies to integers.
static bool runs_in_litert(const Op *op) {
  return litert_registers(op->id) && !fmod(op_float(op, "lower_frequency_limit"), 1) &&
         !fmod(op_float(op, "upper_frequency_limit"), 1);
}

static bool run(PassRun *run) {
  bool flex = option_flag(run, "flex"), custom = option_flag(run, "custom");
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (!stands_alone(run->scratch, op)) continue;

    // Whoever loads a plugin means to keep its ops, which Flex would not know.
    bool is_kept = is_plugin_op(op) || runs_in_litert(op);
    bool is_flex = flex && op->id && !is_kept && !op_has_trait(op, TRAIT_TF_ADD_ON);
    if (is_flex ? !replace_by_flex_op(run->scratch, op)
                : (custom || is_kept) && !replace_by_custom_op(run->scratch, op))
      return false;
  }
  return true;
}

const Pass tfl_keep_tf_ops_pass = {
    .name = "tfl-keep-tf-ops",
    .summary = "Turn tf ops into the Flex ops or custom ops of a .tflite file",
    .anchor = ON_FUNCTIONS,
    .options =
        PASS_OPTIONS({"flex", OPTION_FLAG, NULL, "Make Flex ops of TensorFlow's own ops", NULL},
                     {"custom", OPTION_FLAG, NULL, "Make custom ops of the rest", NULL}),
    .run = run,
};
