// How XLA turns random bits into the values of each distribution.
#include <float.h>
#include <math.h>

#include "base/floats.h"
#include "passes/bridge/xla/random.h"

typedef enum { NONE, KEY, BITS, INTEGER, UNIFORM, NORMAL, TRUNCATED, CATEGORY } Distribution;

static Distribution distribution_of(const Op *op) {
  switch (op->id) {
  case OP_TF_StatelessRandomGetKeyCounter:
  case OP_TF_StatelessRandomGetKeyCounterAlg: return KEY;
  case OP_TF_StatelessRandomUniformFullInt:
  case OP_TF_StatelessRandomUniformFullIntV2: return BITS;
  case OP_TF_StatelessRandomUniformInt:
  case OP_TF_StatelessRandomUniformIntV2: return INTEGER;
  case OP_TF_StatelessRandomUniform:
  case OP_TF_StatelessRandomUniformV2: return UNIFORM;
  case OP_TF_StatelessRandomNormal:
  case OP_TF_StatelessRandomNormalV2: return NORMAL;
  case OP_TF_StatelessTruncatedNormal:
  case OP_TF_StatelessTruncatedNormalV2: return TRUNCATED;
  case OP_TF_StatelessMultinomial: return CATEGORY;
  default: return NONE;
  }
}

bool differs_under_xla(const Op *op) { return distribution_of(op) != NONE; }

// The type that XLA computes in.
static DType working_dtype(DType dtype) { return dtype == DT_BF16 ? DT_F32 : dtype; }

// XLA cuts the fraction short, so that no uniform number is rounded up to 1.
static Value *narrowed(Builder *builder, Value *x, DType dtype) {
  if (dtype != DT_BF16) return x;
  Value *bits = build_unranked(builder, OP_TF_Bitcast, VALUES(x), DT_U32);
  bits = with_scalar(builder, OP_TF_BitwiseAnd, bits, 0xffff0000);
  return tf_cast_elements(builder, build_unranked(builder, OP_TF_Bitcast, VALUES(bits), DT_F32),
                          dtype);
}

// TensorFlow's kernels make the fraction of the low bits. XLA takes the high ones, except for f16.
static Value *uniform(Builder *builder, const BitSource *source, Value *shape, DType dtype) {
  int fraction = float_precision(dtype) - 1, width = dtype == DT_F64 ? 64 : 32;
  Value *bits = random_bits(builder, source, shape, dtype == DT_F64 ? DT_U64 : DT_U32);
  bits = dtype == DT_F16 ? with_scalar(builder, OP_TF_BitwiseAnd, bits, (1 << fraction) - 1)
                         : with_scalar(builder, OP_TF_RightShift, bits, width - fraction);
  return with_scalar(builder, OP_TF_Mul, tf_cast_elements(builder, bits, dtype),
                     ldexp(1, -fraction));
}

static Value *positive_uniform(Builder *builder, const BitSource *source, Value *shape,
                               DType dtype) {
  double smallest = dtype == DT_F64 ? DBL_MIN : dtype == DT_F32 ? FLT_MIN : 0x1p-14;
  return with_scalar(builder, OP_TF_AddV2, uniform(builder, source, shape, dtype), smallest);
}

// The Box-Muller transform.
static Value *normal(Builder *builder, const BitSource *source, Value *shape, DType dtype) {
  Pairing pairing = pairing_of(builder, shape);
  Value *pairs = uniform(builder, source, pairs_shape(builder, &pairing, 2), dtype);
  Value *first = tf_slice(builder, pairs, INTS(0, 0, 0, 0), INTS(-1, -1, 1, -1));
  Value *second = tf_slice(builder, pairs, INTS(0, 0, 1, 0), INTS(-1, -1, 1, -1));
  Value *logarithm = TF_OP(builder, Log, with_scalar(builder, OP_TF_Maximum, first, 1e-7));
  Value *radius = TF_OP(builder, Sqrt, with_scalar(builder, OP_TF_Mul, logarithm, -2));
  Value *angle = with_scalar(builder, OP_TF_Mul, second, 2 * M_PI);
  first = tf_binary(builder, OP_TF_Mul, TF_OP(builder, Sin, angle), radius);
  second = tf_binary(builder, OP_TF_Mul, TF_OP(builder, Cos, angle), radius);
  return join_pairs(builder, &pairing, first, second);
}

// The inverse of the distribution function, between -2 and 2. TensorFlow has no Erfinv for f16.
static Value *truncated_normal(Builder *builder, const BitSource *source, Value *shape,
                               DType dtype) {
  double mass = erf(M_SQRT2);
  Value *x = tf_cast_elements(builder, positive_uniform(builder, source, shape, dtype),
                              dtype == DT_F16 ? DT_F32 : dtype);
  x = with_scalar(builder, OP_TF_Sub, with_scalar(builder, OP_TF_Mul, x, 2 * mass), mass);
  x = with_scalar(builder, OP_TF_Mul, TF_OP(builder, Erfinv, x), M_SQRT2);
  x = with_scalar(builder, OP_TF_Minimum, with_scalar(builder, OP_TF_Maximum, x, -2), 2);
  return tf_cast_elements(builder, x, dtype);
}

// The Gumbel-max trick, with noise of the shape [rows, samples, classes].
static Value *categories(Builder *builder, const BitSource *source, const Op *op, DType dtype) {
  Value *logits = op_named(op, "logits"), *dims = tf_shape_of(builder, logits, DT_I32);
  Value *zero = tf_const_int(builder, DT_I32, 0), *one = tf_const_int(builder, DT_I32, 1);
  Value *rows = TF_OP(builder, GatherV2, dims, zero, zero);
  Value *classes = TF_OP(builder, GatherV2, dims, one, zero);
  Value *shape = tf_pack(builder, VALUES(rows, op_named(op, "num_samples"), classes));
  DType real = type_dtype(logits->type);
  Value *noise = positive_uniform(builder, source, shape, working_dtype(real));
  noise = TF_OP(builder, Log, TF_OP(builder, Neg, TF_OP(builder, Log, noise)));
  noise = tf_cast_elements(builder, noise, real);
  Value *scores = tf_binary(builder, OP_TF_Sub, TF_OP(builder, ExpandDims, logits, one), noise);
  return build_unranked(builder, OP_TF_ArgMax, VALUES(scores, tf_const_int(builder, DT_I32, 2)),
                        dtype);
}

static Value *integers(Builder *builder, const BitSource *source, const Op *op, DType dtype) {
  DType bits_dtype = dtype_bits(dtype) > 32 ? DT_U64 : DT_U32;
  Value *bits = random_bits(builder, source, op_named(op, "shape"), bits_dtype);
  if (distribution_of(op) == BITS) return tf_cast_elements(builder, bits, dtype);
  Value *low = op_named(op, "minval");
  Value *range = tf_binary(builder, OP_TF_Sub, op_named(op, "maxval"), low);
  bits = tf_binary(builder, OP_TF_FloorMod, bits, tf_cast_elements(builder, range, bits_dtype));
  return tf_binary(builder, OP_TF_AddV2, tf_cast_elements(builder, bits, dtype), low);
}

// XLA widens a seed of 32 bits without its sign. For a key it also drops the high half of 64 bits.
static Value *xla_seed(Builder *builder, Value *seed, bool is_for_key) {
  if (!is_for_key && has_dtype(seed, DT_I64)) return seed;
  return with_scalar(builder, OP_TF_BitwiseAnd, tf_cast_elements(builder, seed, DT_I64),
                     UINT32_MAX);
}

void expand_xla_random(Op *op) {
  Builder builder = builder_before(op);
  Distribution distribution = distribution_of(op);
  DType dtype = type_dtype(result_type(op, 0));
  int seed_index = distribution == KEY ? 0 : distribution == CATEGORY ? 2 : 1;
  bool has_key =
      distribution != KEY && op->operands.count >= 4 && has_dtype(op_operand(op, 1), DT_U64);
  BitSource source = {0};
  if (has_key) {
    source = (BitSource){NULL, op_operand(op, 1), op_operand(op, 2), op_operand(op, 3)};
  } else {
    source.seed = xla_seed(&builder, op_operand(op, seed_index), distribution == KEY);
    op_set_operand(op, seed_index, source.seed);
  }
  if (distribution == KEY || (distribution <= INTEGER && !uses_threefry(&source))) return;
  Value *result;
  if (distribution <= INTEGER) {
    result = integers(&builder, &source, op, dtype);
  } else if (distribution == CATEGORY) {
    result = categories(&builder, &source, op, dtype);
  } else {
    Value *(*draw)(Builder *, const BitSource *, Value *, DType) = distribution == UNIFORM ? uniform
                                                                   : distribution == NORMAL
                                                                       ? normal
                                                                       : truncated_normal;
    result =
        narrowed(&builder, draw(&builder, &source, op_operand(op, 0), working_dtype(dtype)), dtype);
  }
  replace_with_new(op, result);
}
