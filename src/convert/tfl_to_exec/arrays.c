// Lowers the builtins that make, move and pick elements.
#include "convert/tfl_to_exec/patterns.h"

Value *as_scalar(Builder *builder, Value *x) {
  if (has_rank(x, 0)) return x;
  return build(builder, OP_EXEC_reshape, VALUES(x, exec_ints(builder, NO_INTS)),
               type_scalar_tensor(type_element(x->type)), NO_ATTRS);
}

#include "convert/tfl_to_exec/arrays.rules.inc"
