// Keeps what training learnt about ranges, as a tfl.quantize and a tfl.dequantize.
#include "dialects/quant/range.h"
#include "passes/lite/lite.h"

Value *quantize_and_back(Builder *builder, Value *value, Type element) {
  Type type = type_with_element(value->type, element);
  Value *stored =
      build(builder, OP_TFL_quantize, VALUES(value), type, ATTRS({"qtype", attr_type(type)}));
  return build(builder, OP_TFL_dequantize, VALUES(stored), value->type, NO_ATTRS);
}

static Attr range_bound(const Op *op, int operand, const char *name) {
  if (operand < op->operands.count) return value_dense(tf_skip_identities(op_operand(op, operand)));
  return attr_splat_float(type_scalar_tensor(type_of_dtype(op->context, DT_F32)),
                          op_float(op, name));
}

Type fake_quant_type(const Op *op) {
  Attr mins = range_bound(op, 1, "min"), maxs = range_bound(op, 2, "max");
  Quantization storage =
      quantization_for_bits(false, (int)op_int(op, "num_bits"), op_bool(op, "narrow_range"));
  storage.expressed = type_element(result_type(op, 0));
  if (op->id == OP_TF_FakeQuantWithMinMaxVarsPerChannel) {
    if (result_type(op, 0)->rank < 1) return NULL;
    storage.axis = result_type(op, 0)->rank - 1;
  }
  return mins && maxs ? quantized_type_for_ranges(storage, mins, maxs) : NULL;
}

static bool is_fake_quant(const Op *op) {
  return op->id == OP_TF_FakeQuantWithMinMaxArgs || op->id == OP_TF_FakeQuantWithMinMaxVars ||
         op->id == OP_TF_FakeQuantWithMinMaxVarsPerChannel;
}

// A tfl.custom_tf may have kept the op from being folded.
static Op *unwrapped(Op *op) {
  Op *inner = op->id == OP_TFL_custom_tf ? op_body(op, 0)->first : NULL;
  if (!inner || !is_fake_quant(inner) || inner->operands.count != op->operands.count ||
      op->results.count != 1)
    return op;
  Builder builder = builder_before(op);
  Op *bare =
      build_op(&builder, inner->id, op->operands, TYPES(result_type(op, 0)), inner->attrs->entries);
  op_replace(op, bare->results);
  return bare;
}

void mark_fake_quant_results(Op *root, Arena *scratch) {
  FOR_EACH(found, ops_preorder(scratch, root)) {
    Op *op = found->erased ? NULL : unwrapped(found);
    Type element = op && is_fake_quant(op) ? fake_quant_type(op) : NULL;
    Value *result = element ? op_result(op, 0) : NULL;
    if (!result || (one_use(result) && op_is(result->uses->op, OP_TFL_quantize))) continue;
    Builder builder = builder_after(op);
    Value *marked = quantize_and_back(&builder, result, element);
    value_replace_uses_except(result, marked, op_operand(marked->op, 0)->op);
  }
}

static Type type_after(Arena *scratch, const Op *op, Type stored) {
  Type result = result_type(op, 0);
  Ints permutation;
  if (!type_is_ranked(result)) return NULL;
  if (op->id == OP_TF_Reshape || !is_quantized_per_axis(stored))
    return quantized_type_reshaped(stored, result->dims);
  return value_ints(scratch, op_operand(op, 1), &permutation)
             ? quantized_type_transposed(stored, permutation)
             : NULL;
}

#include "passes/lite/fake_quant.rules.inc"
