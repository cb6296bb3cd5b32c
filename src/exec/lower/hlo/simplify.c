// What comes before the patterns: quantized types, empty results and explicit broadcasts go.
#include "dialects/builtin/ids.h"
#include "exec/lower/hlo/patterns.h"

static Value *as_quantized(Builder *builder, Value *integers, Type type) {
  return build(builder, OP_BUILTIN_unrealized_conversion_cast, VALUES(integers), type, NO_ATTRS);
}

// NULL for a value that is not quantized, or that comes from outside.
static Value *stored(const Value *value) {
  const Op *cast = defined_by(value, OP_BUILTIN_unrealized_conversion_cast);
  return cast && is_quantized(value->type) && cast->operands.count == 1 ? op_operand(cast, 0)
                                                                        : NULL;
}

// The scales or the zero points of a type, as floats that broadcast along its axis.
static Value *parameters(Builder *builder, Type type, bool wants_scales) {
  Quantization quantization = quantization_of(type);
  Arena *arena = builder->context->arena;
  Ints dims = ints_filled(arena, quantization.axis < 0 ? 0 : type->rank - quantization.axis, 1);
  if (dims.count) dims.items[0] = quantization.count;
  Type floats = type_tensor(quantization.expressed, dims);
  Ints zero_points = {(int64_t *)quantization.zero_points, quantization.count, 0};
  return exec_const(builder, wants_scales ? attr_dense_floats(floats, quantization.scales)
                                          : attr_dense_ints(floats, zero_points));
}

static Value *dequantized(Builder *builder, const Value *x) {
  Value *zero = parameters(builder, x->type, false);
  Value *steps = EXEC(builder, sub, as_type_of(builder, stored(x), zero), zero);
  return EXEC(builder, mul, steps, parameters(builder, x->type, true));
}

static Value *quantized(Builder *builder, Value *x, Type type) {
  Quantization quantization = quantization_of(type);
  Value *scales = parameters(builder, type, true);
  x = EXEC(builder, div, as_type_of(builder, x, scales), scales);
  x = EXEC(builder, round, EXEC(builder, add, x, parameters(builder, type, false)));
  x = EXEC(builder, max, x, number(builder, x, (double)quantization.min));
  x = EXEC(builder, min, x, number(builder, x, (double)quantization.max));
  return as_quantized(builder, exec_cast(builder, x, type_dtype(quantized_storage_type(type))),
                      type);
}

static bool compute_on_floats(Builder *builder, Op *op) {
  if (op->regions.count || op->id == OP_STABLEHLO_constant ||
      op->id == OP_STABLEHLO_bitcast_convert || op->id == OP_STABLEHLO_uniform_quantize ||
      op->id == OP_STABLEHLO_uniform_dequantize)
    return false;
  bool has_changed = false;
  for (int i = 0; i < op->operands.count; i++) {
    if (!stored(op_operand(op, i))) continue;
    op_set_operand(op, i, dequantized(builder, op_operand(op, i)));
    has_changed = true;
  }
  FOR_EACH(result, op->results) {
    Type type = result->type;
    if (!has_changed || !is_quantized(type)) continue;
    Builder after = builder_after(op);
    Value *again = build(&after, OP_STABLEHLO_uniform_quantize, VALUES(result), type, NO_ATTRS);
    value_replace_uses_except(result, again, again->op);
    value_set_type(result, quantized_expressed_type(type));
  }
  return has_changed;
}

static bool replace_if_empty(Builder *builder, Op *op, Arena *scratch) {
  FOR_EACH(result, op->results) {
    if (type_element_count(result->type) || !type_dtype(result->type)) return false;
  }
  if (!op->results.count || !op_is_pure(op)) return false;
  Values empties = {0};
  FOR_EACH(result, op->results) {
    vec_push(scratch, &empties, exec_const(builder, attr_splat_int(result->type, 0)));
  }
  return op_replace(op, empties);
}

// The least that broadcasts to the value.
static Value *narrowed(Builder *builder, Value *value) {
  Attr dense = value_dense(value);
  if (dense && dense->is_splat && dense->type->rank)
    return exec_const(builder, attr_splat(type_with_dims(dense->type, NO_INTS), dense->data));
  const Op *broadcast = defined_by(value, OP_EXEC_broadcast);
  return broadcast && has_static_shape(op_operand(broadcast, 0)) ? op_operand(broadcast, 0) : value;
}

// op(broadcast(x), y) => broadcast(op(x, y))
static bool broadcast_implicitly(Builder *builder, Op *op) {
  if (!op_has_trait(op, TRAIT_STABLEHLO_ELEMENTWISE) || !has_static_shapes(op) ||
      is_quantized(result_type(op, 0)))
    return false;
  Value *result = op_result(op, 0);
  Type wanted = result->type, type = type_with_dims(wanted, NO_INTS);
  bool has_changed = false;
  for (int i = 0; i < op->operands.count; i++) {
    Value *operand = narrowed(builder, op_operand(op, i));
    has_changed |= operand != op_operand(op, i);
    op_set_operand(op, i, operand);
    type = type_broadcast(type, operand->type);
  }
  if (type == wanted) return has_changed;
  Builder after = builder_after(op);
  Value *spread = build(&after, OP_EXEC_broadcast, VALUES(result, exec_ints(&after, wanted->dims)),
                        wanted, NO_ATTRS);
  value_replace_uses_except(result, spread, spread->op);
  value_set_type(result, type);
  return true;
}

PATTERN(simplify) {
  return is_hlo_op(op) &&
         (compute_on_floats(builder, op) || replace_if_empty(builder, op, scratch) ||
          broadcast_implicitly(builder, op));
}

#include "exec/lower/hlo/simplify.rules.inc"
