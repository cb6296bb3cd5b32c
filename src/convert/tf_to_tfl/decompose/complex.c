// Complex arithmetic by its parts, and Fourier transforms as products with a matrix of waves.
#include <math.h>

#include "convert/tf_to_tfl/patterns.h"

// The matrices grow with its square.
enum { MAX_LENGTH = 4096 };

static Value *part(Builder *builder, OpId id, Value *z) {
  return build(builder, id, VALUES(z), type_real_part(z->type), NO_ATTRS);
}
static Value *re(Builder *builder, Value *z) { return part(builder, OP_TF_Real, z); }
static Value *im(Builder *builder, Value *z) { return part(builder, OP_TF_Imag, z); }

static Value *broadcast_like(Builder *builder, Value *value, Value *other) {
  if (have_same_static_shape(value, other)) return value;
  return tf_binary(builder, OP_TF_AddV2, value, apply(builder, OP_TF_ZerosLike, VALUES(other)));
}

typedef struct {
  int64_t inputs, outputs, period;
  double sign, scale;
  bool is_half_spectrum; // Each input but the ends stands for its mirror image too.
} Waves;

// Output k is the sum over the inputs j of x[j] * scale * wave(sign * 2 pi j k / period).
static Value *product(Builder *builder, Arena *arena, Value *x, Waves waves,
                      double (*wave)(double)) {
  float *matrix = NEW_ARRAY(arena, float, waves.inputs *waves.outputs), *at = matrix;
  for (int64_t k = 0; k < waves.outputs; k++) {
    for (int64_t j = 0; j < waves.inputs; j++) {
      double weight = j >= waves.period                                        ? 0
                      : !waves.is_half_spectrum || !j || 2 * j == waves.period ? 1
                      : 2 * j < waves.period                                   ? 2
                                                                               : 0;
      *at++ = (float)(weight * waves.scale *
                      wave(waves.sign * 2 * M_PI * (double)(j * k % waves.period) /
                           (double)waves.period));
    }
  }
  Context *context = builder->context;
  Value *weights = arith_constant(
      builder, attr_dense(type_with_dims(x->type, INTS(waves.outputs, waves.inputs)), matrix));
  return build(builder, OP_TFL_fully_connected, VALUES(x, weights, tfl_none(builder)), NULL,
               ATTRS({ACTIVATION, attr_string(context, "NONE")},
                     {"weights_format", attr_string(context, "DEFAULT")},
                     {"keep_num_dims", attr_bool(context, true)}));
}

static bool is_tractable(const Op *op, Waves waves) {
  DType dtype = type_dtype(operand_type(op, 0));
  return dtype_real_part(dtype) == DT_F32 && waves.inputs > 0 && waves.inputs <= MAX_LENGTH &&
         waves.period > 0 && waves.period <= MAX_LENGTH;
}

static bool replace_with_parts(Builder *builder, Op *op, Value *real, Value *imaginary) {
  return op_replace_with(
      op, build(builder, OP_TF_Complex, VALUES(real, imaginary), result_type(op, 0), NO_ATTRS));
}

// Of single rows, whose length is not a power of two.
PATTERN(transform_reals) {
  Value *x = op_operand(op, 0);
  Ints lengths;
  if (!value_ints(scratch, op_operand(op, 1), &lengths) || lengths.count != 2 ||
      lengths.items[0] != 1 || type_dim(x->type, -2) != 1)
    return false;
  Waves waves = {type_dim(x->type, -1), lengths.items[1] / 2 + 1, lengths.items[1], -1, 1, false};
  if (!is_tractable(op, waves)) return false;
  Value *real = product(builder, scratch, x, waves, cos);
  return replace_with_parts(builder, op, real, product(builder, scratch, x, waves, sin));
}

static Value *real_product(Builder *builder, Arena *arena, Value *real, Value *imaginary,
                           Waves waves) {
  Value *even = product(builder, arena, real, waves, cos);
  return tf_binary(builder, OP_TF_Sub, even, product(builder, arena, imaginary, waves, sin));
}

PATTERN(transform_to_reals) {
  Value *z = op_operand(op, 0);
  int64_t length;
  if (!value_int(op_operand(op, 1), &length)) return false;
  Waves waves = {type_dim(z->type, -1), length, length, 1, 1 / (double)max_int(length, 1), true};
  if (!is_tractable(op, waves)) return false;
  Value *real = re(builder, z);
  return replace_with_new(op, real_product(builder, scratch, real, im(builder, z), waves));
}

PATTERN(transform) {
  Value *z = op_operand(op, 0);
  int64_t length = type_dim(z->type, -1);
  bool is_inverse = op->id == OP_TF_IFFT;
  Waves waves = {
      length, length, length, is_inverse ? 1 : -1, is_inverse ? 1 / (double)max_int(length, 1) : 1,
      false};
  if (!is_tractable(op, waves)) return false;
  Value *a = re(builder, z), *b = im(builder, z),
        *real = real_product(builder, scratch, a, b, waves);
  // The imaginary part of z is the real part of -i z.
  return replace_with_parts(
      builder, op, real,
      real_product(builder, scratch, b, apply(builder, OP_TF_Neg, VALUES(a)), waves));
}

#include "convert/tf_to_tfl/decompose/complex.rules.inc"
