// Picks the op for each product of matrices: tfl.fully_connected for weights, whose kernel packs
// them once, and tfl.batch_matmul for computed factors.
//
//   "tfl.batch_matmul"(%x, %weights)    =>    "tfl.fully_connected"(%x, %transposed, %none)
#include "dialects/quant/range.h"
#include "passes/tfl/optimize/optimize.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

enum { MAX_WEIGHT_STEPS = 8 };

// A quantized value, or a constant that has at most been converted or rearranged.
static bool holds_weights(const Value *value) {
  for (int step = 0; step < MAX_WEIGHT_STEPS; step++) {
    if (is_quantized(value->type) || value_constant(value)) return true;
    OpId id = value->op ? value->op->id : 0;
    if (id != OP_TFL_dequantize && id != OP_TFL_reshape && id != OP_TFL_transpose &&
        id != OP_TFL_split)
      return false;
    value = op_operand(value->op, id == OP_TFL_split);
  }
  return false;
}

static bool is_plain_product(const Value *layer) {
  const Value *input = op_operand(layer->op, 0);
  return unfused(layer) && is_none(op_operand(layer->op, 2)) && has_floats(input) &&
         has_rank_at_least(input, 2) && has_rank(layer, input->type->rank);
}

static Value *swap_last_axes_if(Builder *builder, Arena *scratch, Value *value, bool swaps) {
  if (!swaps) return value;
  Ints order = last_axes_swapped(scratch, value->type->rank);
  Value *swapped = tfl_transpose(builder, value, order);
  if (is_quantized_per_axis(value->type))
    value_set_type(swapped, quantized_type_transposed(value->type, order));
  return swapped;
}

#include "passes/tfl/optimize/batch_matmul.rules.inc"

static bool run_optimize_batch_matmul(PassRun *run) {
  rewrite_greedily(run->op, (GreedyConfig){.patterns = PATTERN_SETS(&tfl_batch_matmul_rules,
                                                                    &tfl_transposed_factor_rules)});
  return true;
}

const Pass tfl_optimize_batch_matmul_pass = {
    .name = "tfl-optimize-batch-matmul",
    .summary = "Write products with weights as fully connected layers",
    .anchor = ON_FUNCTIONS,
    .run = run_optimize_batch_matmul,
};
