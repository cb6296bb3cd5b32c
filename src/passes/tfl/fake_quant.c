// Keeps what training learnt about ranges, as a tfl.quantize and a tfl.dequantize.
#include "dialects/quant/range.h"
#include "passes/tfl/lite.h"

Value *build_quantize(Builder *builder, Value *value, Type element) {
  Type type = type_with_element(value->type, element);
  return build(builder, OP_TFL_quantize, VALUES(value), type, ATTRS({"qtype", attr_type(type)}));
}

Value *quantize_and_back(Builder *builder, Value *value, Type element) {
  Value *stored = build_quantize(builder, value, element);
  return build(builder, OP_TFL_dequantize, VALUES(stored), value->type, NO_ATTRS);
}

static Attr range_bound(const Op *op, int operand, const char *name) {
  if (operand < op->operands.count) return value_dense(tf_skip_identities(op_operand(op, operand)));
  return attr_splat_float(type_scalar_tensor(type_of_dtype(op->context, DT_F32)),
                          op_float(op, name));
}

Type fake_quant_type(const Op *op, bool in_own_bits) {
  Attr mins = range_bound(op, 1, "min"), maxs = range_bound(op, 2, "max");
  Quantization storage =
      quantization_for_bits(false, (int)op_int(op, "num_bits"), op_bool(op, "narrow_range"));
  if (in_own_bits && op_int(op, "num_bits") > 1 && op_int(op, "num_bits") < storage.bits)
    storage.max = ((int64_t)1 << op_int(op, "num_bits")) - 1;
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
static void unwrap(Op *op) {
  Op *inner = op_body(op, 0)->first;
  if (!inner || !is_fake_quant(inner) || inner->operands.count != op->operands.count ||
      op->results.count != 1)
    return;
  Builder builder = builder_before(op);
  Op *bare =
      build_op(&builder, inner->id, op->operands, TYPES(result_type(op, 0)), inner->attrs->entries);
  op_replace(op, bare->results);
}

// The op that gives the value its range, if that is constant.
static Op *range_source(Value *value) {
  if (defined_by(value, OP_TFL_dequantize) && defined_by(op_operand(value->op, 0), OP_TFL_quantize))
    value = op_operand(op_operand(value->op, 0)->op, 0);
  Op *op = defined_by(value, OP_TF_FakeQuantWithMinMaxVars);
  return op && fake_quant_type(op, false) ? op : NULL;
}

static double bound_of(const Op *op, int index) {
  return dense_float(range_bound(op, index, ""), 0);
}

// A mean or a concatenation lies within the ranges of its inputs, so training need not measure it.
static void pass_range_on(Op *op) {
  if (op->id != OP_TF_Mean && op->id != OP_TF_ConcatV2) return;
  Value *result = op_result(op, 0);
  FOR_USES(use, result)
    if (is_fake_quant(use->op)) return;
  Op *lowest = NULL, *highest = NULL;
  FOR_EACH(input, SUBLIST(op->operands, 0, op->operands.count - 1)) {
    Op *source = range_source(input);
    if (!source || (lowest && op_int(source, "num_bits") != op_int(lowest, "num_bits"))) return;
    if (!lowest || bound_of(source, 1) < bound_of(lowest, 1)) lowest = source;
    if (!highest || bound_of(source, 2) > bound_of(highest, 2)) highest = source;
  }
  if (!lowest) return;
  Builder builder = builder_after(op);
  Values operands = VALUES(result, op_operand(lowest, 1), op_operand(highest, 2));
  Op *rounding = rule_copy(&builder, lowest, operands, TYPES(result->type), NO_ATTRS);
  value_replace_uses_except(result, op_result(rounding, 0), rounding);
}

void mark_fake_quant_results(Op *root, bool in_own_bits, Arena *scratch) {
  FOR_EACH(op, ops_of_kind(scratch, root, OP_TFL_custom_tf)) unwrap(op);
  FOR_EACH(op, ops_preorder(scratch, root)) pass_range_on(op);
  FOR_EACH(op, ops_preorder(scratch, root)) {
    Type element = is_fake_quant(op) ? fake_quant_type(op, in_own_bits) : NULL;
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

#include "passes/tfl/fake_quant.rules.inc"
