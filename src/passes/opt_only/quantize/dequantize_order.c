// Passes that move the boundary between integers and floats.
#include "dialects/quant/types.h"
#include "dialects/tfl/tfl.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static bool is_quantized_tensor(const Value *value) {
  return type_is_named(type_element(value->type), QUANT_UNIFORM) ||
         type_is_named(type_element(value->type), QUANT_BLOCKWISE);
}

// Those that only pick elements of their first operand.
static bool only_selects(const Op *op) {
  return op->id == OP_TFL_gather || op->id == OP_TFL_gather_nd || op->id == OP_TFL_slice ||
         op->id == OP_TFL_strided_slice;
}

static bool run_optimize_op_order(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    Op *dequantize = only_selects(op) ? defined_by(op_operand(op, 0), OP_TFL_dequantize) : NULL;
    if (!dequantize || !one_use(op_operand(op, 0))) continue;
    Value *stored = op_operand(dequantize, 0), *result = op_result(op, 0);
    if (!type_is_named(type_element(stored->type), QUANT_UNIFORM) || !has_static_shape(result) ||
        type_element_count(result->type) >= type_element_count(stored->type))
      continue;
    op_move_after(dequantize, op);
    value_set_type(op_result(dequantize, 0), result->type);
    value_replace_uses(result, op_result(dequantize, 0));
    op_set_operand(op, 0, stored);
    op_set_operand(dequantize, 0, result);
    value_set_type(result, type_with_element(result->type, type_element(stored->type)));
  }
  return true;
}

const Pass optimize_op_order_pass = {
    .name = "tfl-optimize-op-order",
    .summary = "Dequantize after a gather or a slice, where there is less to do",
    .anchor = ON_FUNCTIONS,
    .run = run_optimize_op_order,
};

static bool is_layer(const Op *op) {
  return op->id == OP_TFL_conv_2d || op->id == OP_TFL_conv_3d ||
         op->id == OP_TFL_depthwise_conv_2d || op->id == OP_TFL_fully_connected ||
         op->id == OP_TFL_transpose_conv;
}

static void decompose_hybrid(Op *op) {
  Value *result = op_result(op, 0);
  bool has_float = has_floats(result);
  FOR_EACH(operand, op->operands) has_float |= has_floats(operand);
  if (!has_float) return;
  Type f32 = type_of_dtype(op->context, DT_F32), type = result->type;
  Builder builder = builder_before(op);
  for (int i = 0; i < op->operands.count; i++)
    if (is_quantized_tensor(op_operand(op, i)))
      op_set_operand(op, i,
                     build(&builder, OP_TFL_dequantize, VALUES(op_operand(op, i)),
                           type_with_element(operand_type(op, i), f32), NO_ATTRS));
  if (!is_quantized_tensor(result)) return;
  builder = builder_after(op);
  Value *quantized =
      build(&builder, OP_TFL_quantize, VALUES(result), type, ATTRS({"qtype", attr_type(type)}));
  value_replace_uses_except(result, quantized, quantized->op);
  value_set_type(result, type_with_element(type, f32));
}

static bool run_decompose_hybrid_quantization(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (is_layer(op)) decompose_hybrid(op);
  return true;
}

const Pass decompose_hybrid_quantization_pass = {
    .name = "tfl-decompose-hybrid-quantization",
    .summary = "Compute in float the layers that mix floats and integers",
    .anchor = ON_FUNCTIONS,
    .run = run_decompose_hybrid_quantization,
};
