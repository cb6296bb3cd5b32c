// Lowers element-wise arithmetic, reductions and products.
#include <float.h>

#include "convert/to_exec/patterns.h"

// `x` with axes of size 1 added at the end.
static Value *with_rank_of(Builder *builder, Value *x, Value *like) {
  if (has_rank(x, 0) || (is_ranked(x) && has_rank(like, x->type->rank))) return x;
  Value *rank = exec_rank(builder, like),
        *missing = EXEC(builder, sub, rank, exec_rank(builder, x));
  Value *ones = exec_fill(builder, missing, missing, 1);
  return EXEC(builder, reshape, x, exec_join(builder, VALUES(EXEC(builder, shape, x), ones)));
}

static Value *factor(Builder *builder, Value *x, Attr is_adjoint, const Value *product) {
  x = as_type_of(builder, x, product);
  return attr_is_true(is_adjoint) ? exec_conjugate(builder, x) : x;
}

#include "convert/tf_to_exec/math.rules.inc"
