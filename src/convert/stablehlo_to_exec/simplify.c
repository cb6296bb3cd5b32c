// What comes before the other patterns: empty results and explicit broadcasts go.
#include "convert/stablehlo_to_exec/patterns.h"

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
    return exec_const(builder, attr_splat(type_with_dims(dense->type, NO_INTS), dense_data(dense)));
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
         (replace_if_empty(builder, op, scratch) || broadcast_implicitly(builder, op));
}

#include "convert/stablehlo_to_exec/simplify.rules.inc"
