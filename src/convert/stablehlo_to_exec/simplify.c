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
  while (is_lowered_broadcast(value)) value = op_operand(value->op, 0);
  Attr dense = value_dense(value);
  if (dense && dense->is_splat && dense->type->rank)
    return exec_const(builder, attr_splat(type_with_dims(dense->type, NO_INTS), dense_data(dense)));
  return value;
}

// op(broadcast(x), y) => broadcast(op(x, y))
//
// All the operands that are no scalars have one shape, even where it is open. So if one of them is
// no broadcast, the result has that shape by itself.
static bool broadcast_implicitly(Builder *builder, Op *op) {
  if (!op_has_trait(op, TRAIT_STABLEHLO_ELEMENTWISE) || is_quantized(result_type(op, 0)))
    return false;
  Value *result = op_result(op, 0), *whole = NULL;
  Type wanted = result->type, type = type_with_dims(wanted, NO_INTS);
  bool has_changed = false, keeps_shape = false;
  for (int i = 0; i < op->operands.count; i++) {
    Value *given = op_operand(op, i), *operand = narrowed(builder, given);
    has_changed |= operand != given;
    keeps_shape |= operand == given && has_rank(given, wanted->rank);
    if (has_rank(given, wanted->rank)) whole = given;
    op_set_operand(op, i, operand);
    Type both = type_broadcast(type, operand->type);
    type = both ? both : wanted;
  }
  if (!has_changed || !whole || keeps_shape || (type == wanted && type_is_static(type)))
    return has_changed;
  Builder after = builder_after(op);
  Value *shape = type_is_static(wanted)        ? exec_ints(&after, wanted->dims)
                 : is_lowered_broadcast(whole) ? op_operand(whole->op, 1)
                                               : exec_ints(&after, whole->type->dims);
  Value *spread = build(&after, OP_EXEC_broadcast, VALUES(result, shape), wanted, NO_ATTRS);
  value_replace_uses_except(result, spread, spread->op);
  value_set_type(result, type);
  return true;
}

PATTERN(simplify) {
  return is_hlo_op(op) &&
         (replace_if_empty(builder, op, scratch) || broadcast_implicitly(builder, op));
}

#include "convert/stablehlo_to_exec/simplify.rules.inc"
