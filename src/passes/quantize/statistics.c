// From the ranges that calibration has measured, which quantfork.stats ops hold, to marks.
#include "passes/quantize/quantize.h"

static Range range_at(Attr pairs, int64_t index) {
  return (Range){dense_float(pairs, 2 * index), dense_float(pairs, 2 * index + 1)};
}

Range range_of_statistics(const Op *stats) { return range_at(op_attr(stats, "layerStats"), 0); }

Attr range_attr(Context *context, Range range) {
  return attr_dense_floats(type_tensor(type_of_dtype(context, DT_F32), INTS(2)),
                           (double[]){range.min, range.max});
}

Value *build_statistics(Builder *builder, Value *value, Range range) {
  return build(builder, OP_QUANTFORK_stats, VALUES(value), value->type,
               ATTRS({"layerStats", range_attr(builder->context, range)}));
}

static int real_operand_count(const Op *op) {
  int count = 0;
  FOR_EACH(operand, op->operands) count += is_real(operand);
  return count;
}

// An op with one real operand hands its scale on. One with several has that of its result, which
// it hands back to the operands that nothing else uses.
static bool is_redundant(const Op *stats, const Scheme *scheme) {
  const Op *source = op_operand(stats, 0)->op;
  const Value *measured = op_result(stats, 0);
  if (sole_quantizer(measured)) return true;
  const Use *only = one_use(measured) ? measured->uses : NULL;
  if (scheme->exact &&
      ((source && is_lstm(source)) || (only && tfl_is_state_operand(only->op, use_index(only)))))
    return false;
  if (source && is_quantizable(source) && fixed_result_type(source, scheme)) return true;
  if (source && has_same_scale(source) && real_operand_count(source) == 1) {
    FOR_EACH(operand, source->operands)
      if (is_real(operand) && !value_dense(operand)) return true;
  }
  return only && has_same_scale(only->op) && real_operand_count(only->op) > 1;
}

void drop_redundant_statistics(Op *func, const Scheme *scheme, Arena *scratch) {
  Ops redundant = {0};
  FOR_EACH(stats, ops_of_kind(scratch, func, OP_QUANTFORK_stats))
    if (is_redundant(stats, scheme)) vec_push(scratch, &redundant, stats);
  FOR_EACH(stats, redundant) op_replace_with(stats, op_operand(stats, 0));
}

static Type type_of_statistics(const Op *stats, const Scheme *scheme, Arena *scratch) {
  Attr per_axis = op_attr(stats, "axisStats"),
       pairs = per_axis ? per_axis : op_attr(stats, "layerStats");
  if (!attr_is(pairs, ATTR_DENSE) || dense_count(pairs) > MAX_LISTED_ELEMENTS) return NULL;
  int count = (int)dense_count(pairs) / 2;
  Range *ranges = NEW_ARRAY(scratch, Range, count);
  for (int i = 0; i < count; i++) ranges[i] = range_at(pairs, i);
  return activation_type(stats->context, scheme, per_axis ? (int)op_int(stats, "axis") : PER_TENSOR,
                         ranges, count);
}

bool mark_statistics(Op *func, const Scheme *scheme, Arena *scratch) {
  FOR_EACH(stats, ops_of_kind(scratch, func, OP_QUANTFORK_stats)) {
    Type element = type_of_statistics(stats, scheme, scratch);
    if (!element) return op_error(stats, "needs dense, finite ranges");
    mark_value(op_result(stats, 0), element, true);
    op_replace_with(stats, op_operand(stats, 0));
  }
  return true;
}
