// Lowers element-wise arithmetic, reductions and products.
#include <float.h>

#include "convert/to_exec/patterns.h"

// For the tails of the normal distribution's quantile.
static const double hastings_dividend[] = {0.010328, 0.802853, 2.515517, NAN};
static const double hastings_divisor[] = {0.001308, 0.189269, 1.432788, 1, NAN};
static const double quantile_series[] = {1 / 4., 1 / 3., 1 / 2., 1, NAN};
static const double quantile_series_rest[] = {7 / 24., 1 / 6., NAN};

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
