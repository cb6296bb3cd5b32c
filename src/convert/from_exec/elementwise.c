// Element-wise functions in terms of simpler ones.
#include "base/floats.h"
#include "convert/from_exec/from_exec.h"

// For `exec_polynomial`. The series serve where `is_small`.
static const double expm1_series[] = {1 / 40320., 1 / 5040., 1 / 720., 1 / 120., 1 / 24.,
                                      1 / 6.,     1 / 2.,    1,        NAN};
static const double log1p_series[] = {2 / 13., 2 / 11., 2 / 9., 2 / 7., 2 / 5., 2 / 3., 2, NAN};
static const double erf_series[] = {-M_2_SQRTPI / 1320,
                                    M_2_SQRTPI / 216,
                                    -M_2_SQRTPI / 42,
                                    M_2_SQRTPI / 10,
                                    -M_2_SQRTPI / 3,
                                    M_2_SQRTPI,
                                    NAN};
// log(erfc(x) / t) + x^2, for t = 2 / (2 + x) and x >= 0: a least-squares fit, within 2e-7.
static const double erfc_fit[] = {0.162072135, -0.773540421, 1.37311272,   -0.981377631,
                                  0.152694403, -0.120683776, 0.0753326022, 0.378305803,
                                  0.999577226, -1.265493,    NAN};

static Value *is_small(Builder *builder, Value *x) {
  Value *magnitude = EXEC(builder, abs, x);
  return EXEC(builder, less, magnitude, number(builder, x, 0.5));
}

// sqrt(1 - x^2), without the cancellation.
static Value *cosine_of_arcsine(Builder *builder, Value *x) {
  Value *one = number(builder, x, 1), *below = EXEC(builder, sub, one, x);
  return EXEC(builder, sqrt, EXEC(builder, mul, below, EXEC(builder, add, one, x)));
}

// What the last bit of a narrower float is worth among the bits of an f32.
static double last_place_of(const Value *narrow) {
  return ldexp(1, float_precision(DT_F32) - float_precision(type_dtype(narrow->type)));
}

#include "convert/from_exec/elementwise.rules.inc"
