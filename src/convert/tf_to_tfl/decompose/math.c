// Element-wise functions that LiteRT lacks, in forms that keep the precision of f32.
#include <math.h>

#include "base/floats.h"
#include "convert/tf_to_tfl/patterns.h"
#include "dialects/tf/data_format.h"
#include "passes/tfl/build.h"

// Coefficients from the highest power down, and a NaN. The series serve where `is_small`.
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

static Value *polynomial(Builder *builder, Value *x, const double *coefficients) {
  Value *sum = scalar(builder, x, *coefficients);
  while (!isnan(*++coefficients)) {
    Value *product = tf_binary(builder, OP_TF_Mul, x, sum);
    sum = tf_binary(builder, OP_TF_AddV2, product, scalar(builder, x, *coefficients));
  }
  return sum;
}

static Value *is_small(Builder *builder, Value *x) {
  Value *magnitude = apply(builder, OP_TF_Abs, VALUES(x));
  return tf_binary(builder, OP_TF_Less, magnitude, scalar(builder, x, 0.5));
}

// sqrt(1 - x^2), without the cancellation.
static Value *other_leg(Builder *builder, Value *x) {
  Value *one = scalar(builder, x, 1), *below = tf_binary(builder, OP_TF_Sub, one, x);
  Value *square = tf_binary(builder, OP_TF_Mul, below, tf_binary(builder, OP_TF_AddV2, one, x));
  return apply(builder, OP_TF_Sqrt, VALUES(square));
}

// [-1, 1, 1, ...]
static Ints column_dims(Arena *arena, int rank) {
  Ints dims = ints_filled(arena, rank, 1);
  dims.items[0] = DYNAMIC;
  return dims;
}

static Value *matrix_of(Builder *builder, Arena *arena, Value *value, bool is_transposed) {
  if (!is_transposed) return value;
  return tf_transpose(builder, value, DT_I32, last_axes_swapped(arena, value->type->rank));
}

static Value *with_sign(Builder *builder, Value *x) {
  Type type = type_with_element(x->type, type_of_dtype(builder->context, DT_I32));
  return build(builder, OP_TF_Bitcast, VALUES(x), type, NO_ATTRS);
}

// What the last bit of a narrower float is worth among the bits of an f32.
static double last_place_of(const Value *narrow) {
  return ldexp(1, float_precision(DT_F32) - float_precision(type_dtype(narrow->type)));
}

static Value *powers_of_two(Builder *builder, Arena *scratch) {
  Ints powers = {0};
  for (int i = 0; i < 32; i++) vec_push(scratch, &powers, INT64_C(1) << i);
  return tf_const_ints(builder, DT_I64, powers);
}

#include "convert/tf_to_tfl/decompose/math.rules.inc"
