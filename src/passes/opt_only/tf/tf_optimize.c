// Moves work out of the way of large tensors: scales go into filters, and reshapes go before
// broadcasts.
//
//   %0 = "tf.Conv2D"(%x, %filter)
//   %1 = "tf.Mul"(%0, %scale)        =>    %1 = "tf.Conv2D"(%x, %scaled_filter)
#include "dialects/arith/arith.h"
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "passes/common/safe_folding.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

// Whether `factor` is one number, or one for each channel of the image.
static bool scales_channels(const Value *factor, const Value *image) {
  if (!has_floats(factor) || !has_rank_at_most(factor, 1)) return false;
  int64_t count = type_element_count(factor->type);
  return count == 1 || (count != DYNAMIC && count == type_dim(image->type, -1));
}

static bool is_only_returned(const Value *value) {
  return one_use(value) && value->uses->op->id == OP_FUNC_return;
}

// A reshape that only adds and drops axes of size 1 can be done to the broadcast's operand.
PATTERN(reshape_before_broadcast) {
  Value *wide = op_operand(op, 0);
  Type type = result_type(op, 0);
  if (!defined_by(wide, OP_TF_BroadcastTo) || !one_use(wide)) return false;
  Value *input = op_operand(wide->op, 0);
  if (!has_static_shape(input) || !has_static_shape(wide) || !type_is_static(type) ||
      type_broadcast(input->type, wide->type) != wide->type)
    return false;
  Ints dims = ints_filled(scratch, type->rank, 1);
  int source = -wide->type->rank; // Counted from the end, as broadcasting aligns shapes.
  for (int axis = 0; axis < type->rank; axis++) {
    if (type_dim(type, axis) == 1) continue;
    while (source < 0 && type_dim(wide->type, source) == 1) source++;
    if (source == 0 || type_dim(wide->type, source) != type_dim(type, axis)) return false;
    if (-source <= input->type->rank) dims.items[axis] = type_dim(input->type, source);
    source++;
  }
  Value *narrow = tf_reshape(builder, input, DT_I64, dims);
  return op_replace_with(op, build(builder, OP_TF_BroadcastTo,
                                   VALUES(narrow, tf_const_ints(builder, DT_I64, type->dims)), type,
                                   NO_ATTRS));
}

#include "passes/opt_only/tf/tf_optimize.rules.inc"

static bool run_optimize(PassRun *run) {
  PatternSets patterns = PATTERN_SETS(&tf_optimize_rules, &tf_inexact_optimize_rules);
  patterns.count -= option_flag(run, "exact");
  rewrite_greedily(run->op, (GreedyConfig){.patterns = patterns});
  return true;
}

const Pass tf_optimize_pass = {
    .name = "tf-optimize",
    .summary = "Fold scales into convolutions, and reshape before broadcasting",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"exact", OPTION_FLAG, NULL,
         "Do not turn tf.FFT of reals into tf.RFFT, which gives half the spectrum", NULL}),
    .run = run_optimize,
};
