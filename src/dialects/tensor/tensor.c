#include "dialects/tensor/hooks.h"
#include "dialects/tensor/ids.h"
#include "ir/ir.h"

bool verify_tensor_cast(Op *op) {
  Type from = operand_type(op, 0), to = result_type(op, 0);
  return (from->element == to->element && shapes_compatible(from, to)) ||
         op_error(op, "operand type '%s' and result type '%s' are cast incompatible",
                  type_text(from), type_text(to));
}

bool fold_tensor_cast(Op *op, Folded *results) {
  if (operand_type(op, 0) != result_type(op, 0)) return false;
  results[0].value = op_operand(op, 0);
  return true;
}

// Whether `middle` says nothing of the shape that the types around it do not.
static bool adds_no_check(Type first, Type middle, Type last) {
  Type known = type_refine_shape(first, last);
  return known && type_refine_shape(known, middle) == known;
}

#include "dialects/tensor/tensor.rules.inc"
