// Gives a layer with activations of 16 bits a bias of 32 in place of 64, if its sums fit 32 bits.
// LiteRT then runs it on vector kernels, some ten times as fast.
//
//   %b = "tfl.pseudo_qconst"() : tensor<8x!quant.uniform<i64:f32, s>>
//     =>    %b = "tfl.pseudo_qconst"() : tensor<8x!quant.uniform<i32:f32, s>>
#include <math.h>
#include <stdlib.h>

#include "passes/quantize/quantize.h"

// A result may be this many times as large as its type holds, and still saturate.
static const double ROOM = 4;

// Partial sums may wrap around, as long as the whole one fits. It does if the result would be far
// beyond its range otherwise, or if no input can make it that large.
static bool sums_fit(const Op *op, Attr weights, Attr bias) {
  Quantization form = quantization_of(operand_type(op, 1));
  double per_weight_scale = quantization_of(operand_type(op, 0)).scales[0] /
                            quantization_of(result_type(op, 0)).scales[0];
  int64_t outputs = dense_count(bias), depth = dense_count(weights) / outputs;
  for (int64_t output = 0; output < outputs; output++) {
    double largest = fabs((double)dense_int(bias, output));
    if (largest > 0x1p30) return false;
    if (ROOM * 0x1p15 <= 0x1p31 * per_weight_scale * form.scales[output % form.count]) continue;
    const int8_t *values = dense_data(weights);
    int64_t total = 0;
    for (int64_t i = 0; i < depth; i++)
      total += abs(values[weights->is_splat ? 0 : output * depth + i]);
    if (largest + 0x1p15 * (double)total >= 0x1p31) return false;
  }
  return true;
}

static void narrow_bias(Op *op, Arena *scratch) {
  Value *bias = op_operand(op, 2);
  Attr weights = stored_constant(op_operand(op, 1)), stored = stored_constant(bias);
  if (!is_quantized_as(operand_type(op, 0), true, 16) ||
      !is_quantized_as(result_type(op, 0), true, 16) ||
      !is_quantized_as(operand_type(op, 1), true, 8) || !is_quantized_as(bias->type, true, 64) ||
      !weights || !stored || !dense_count(weights) ||
      dense_count(stored) != type_dim(weights->type, 0) || !sums_fit(op, weights, stored))
    return;
  int32_t *values = NEW_ARRAY(scratch, int32_t, dense_count(stored));
  for (int64_t i = 0; i < dense_count(stored); i++) values[i] = (int32_t)dense_int(stored, i);
  Quantization form = quantization_of(bias->type), narrow = quantization_storage(true, 32);
  form.bits = narrow.bits, form.min = narrow.min, form.max = narrow.max;
  Type integers = type_with_element(stored->type, type_integer(op->context, 32, SIGNLESS));
  Builder builder = builder_before(op);
  builder.loc = bias->op->loc;
  op_set_operand(
      op, 2,
      build_stored_constant(&builder, attr_dense(integers, values),
                            type_with_element(bias->type, quantized_type(op->context, &form))));
  if (op_is_unused(bias->op)) op_erase(bias->op);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (!op->erased && (op->id == OP_TFL_fully_connected || op->id == OP_TFL_conv_2d))
      narrow_bias(op, run->scratch);
  return true;
}

const Pass tfl_narrow_biases_pass = {
    .name = "tfl-narrow-biases",
    .summary = "Give 16-bit layers a bias of 32 bits where their sums fit",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
