#include "dialects/arith/arith.h"

#include <math.h>

#include "dialects/arith/hooks.h"
#include "dialects/builtin/constraints.h"

static bool is_signless(Type type) {
  return type->kind != TYPE_INTEGER || type->signedness == SIGNLESS;
}

static bool is_constant_value(Attr value) {
  return value->kind == ATTR_INT || value->kind == ATTR_FLOAT || attr_is_elements(value);
}

Op *arith_materialize(Builder *builder, Attr value, Type type) {
  if (value->type != type || !is_signless(type) || !is_constant_value(value)) return NULL;
  return arith_constant(builder, value)->op;
}

bool verify_arith_constant(Op *op) {
  if (!is_signless(result_type(op, 0))) return op_error(op, "integer return type must be signless");
  return is_constant_value(op_attr(op, "value")) ||
         op_error(op, "value must be an integer, float, or elements attribute");
}

bool infer_arith_constant(Inference *inference) {
  inference->results[0] = op_attr(inference->op, "value")->type;
  return true;
}

bool verify_arith_binary(Op *op) {
  Type lhs = operand_type(op, 0), rhs = operand_type(op, 1), result = result_type(op, 0);
  bool is_same = type_element(lhs) == type_element(result) &&
                 type_element(rhs) == type_element(result) && lhs->kind == result->kind &&
                 rhs->kind == result->kind && shapes_compatible(lhs, result) &&
                 shapes_compatible(rhs, result);
  return is_same || op_error(op, "requires the same type for all operands and results");
}

bool infer_arith_binary(Inference *inference) {
  inference->results[0] = operand_type(inference->op, 0);
  return true;
}

// Whether the constant is this number throughout, with the same sign if that is zero.
static bool is_exactly(Attr attr, double value) {
  if (attr_is(attr, ATTR_INT)) return (double)attr->integer == value;
  if (!attr_is(attr, ATTR_FLOAT) && !dense_is_all(attr, value)) return false;
  double actual = attr->kind == ATTR_FLOAT ? attr->real : dense_float(attr, 0);
  return actual == value && !signbit(actual) == !signbit(value);
}

// The right operand that changes nothing.
static double identity_of(OpId id) {
  if (id == OP_ARITH_addf) return -0.0;
  return id == OP_ARITH_mulf || id == OP_ARITH_divf || id == OP_ARITH_muli ? 1 : 0;
}

// The runtime computes on tensors, so a scalar goes in and comes out as one of rank 0.
static Attr as_tensor(Attr attr) {
  if (attr_is(attr, ATTR_INT)) return attr_splat_int(type_scalar_tensor(attr->type), attr->integer);
  if (attr_is(attr, ATTR_FLOAT))
    return attr_splat_float(type_scalar_tensor(attr->type), attr->real);
  return attr_is(attr, ATTR_DENSE) ? attr : NULL;
}

static Attr as_type(Attr dense, Type type) {
  if (type_is_shaped(type)) return dense->type == type ? dense : NULL;
  return type->kind == TYPE_FLOAT ? attr_float(type, dense_float(dense, 0))
                                  : attr_int(type, dense_int(dense, 0));
}

bool fold_arith_binary(Op *op, Folded *results) {
  Attr right = value_constant(op_operand(op, 1));
  if (is_exactly(right, identity_of(op->id)) && operand_type(op, 0) == result_type(op, 0)) {
    results[0].value = op_operand(op, 0);
    return true;
  }
  const Registry *registry = op->context->registry;
  Attr lhs = as_tensor(value_constant(op_operand(op, 0))), rhs = as_tensor(right), result;
  if (!lhs || !rhs || !registry->evaluate ||
      !registry->evaluate(op, ATTR_LIST(lhs, rhs), (int64_t)(lhs->size + rhs->size), &result))
    return false;
  results[0].attr = as_type(result, result_type(op, 0));
  return results[0].attr != NULL;
}
