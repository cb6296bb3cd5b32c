// XLA's generators of random bits. Its Philox is TensorFlow's. ThreeFry has no kernel outside XLA,
// so its rounds are written out. Both are from Salmon et al., "Parallel random numbers: as easy as
// 1, 2, 3".
#include "dialects/tf_executor/tf_executor.h"
#include "passes/bridge/xla/random.h"

enum { THREEFRY = 2 };

static Value *i64(Builder *builder, int64_t value) { return tf_const_int(builder, DT_I64, value); }
static Value *axis(Builder *builder, int value) { return tf_const_int(builder, DT_I32, value); }

static Value *product_beside(Builder *builder, Value *dims, Value *index, bool is_after) {
  Context *context = builder->context;
  Value *products = build(
      builder, OP_TF_Cumprod, VALUES(dims, axis(builder, 0)), dims->type,
      ATTRS({"exclusive", attr_bool(context, true)}, {"reverse", attr_bool(context, is_after)}));
  return TF_OP(builder, GatherV2, products, index, axis(builder, 0));
}

Pairing pairing_of(Builder *builder, Value *shape) {
  // A last axis of size 1 changes nothing, and gives a scalar one to choose.
  Value *dims = TF_OP(builder, ConcatV2, tf_cast_elements(builder, shape, DT_I64),
                      tf_const_ints(builder, DT_I64, INTS(1)), axis(builder, 0));
  Value *is_even =
      with_scalar(builder, OP_TF_Less, with_scalar(builder, OP_TF_FloorMod, dims, 2), 1);
  Value *scores = TF_OP(builder, SelectV2, is_even, i64(builder, INT64_MAX), dims);
  Value *index = build(builder, OP_TF_ArgMax, VALUES(scores, axis(builder, 0)),
                       type_scalar_tensor(type_element(dims->type)), NO_ATTRS);
  Pairing pairing = {.shape = shape};
  pairing.outer = product_beside(builder, dims, index, false);
  pairing.inner = product_beside(builder, dims, index, true);
  pairing.length = TF_OP(builder, GatherV2, dims, index, axis(builder, 0));
  pairing.half =
      with_scalar(builder, OP_TF_FloorDiv, with_scalar(builder, OP_TF_AddV2, pairing.length, 1), 2);
  return pairing;
}

Value *pairs_shape(Builder *builder, const Pairing *pairing, int count) {
  return tf_pack(builder,
                 VALUES(pairing->outer, pairing->half, i64(builder, count), pairing->inner));
}

Value *join_pairs(Builder *builder, const Pairing *pairing, Value *first, Value *second) {
  Value *pairs = TF_OP(builder, ConcatV2, first, second, axis(builder, 2));
  Value *even = with_scalar(builder, OP_TF_Mul, pairing->half, 2);
  Value *rows = TF_OP(builder, Reshape, pairs,
                      tf_pack(builder, VALUES(pairing->outer, even, pairing->inner)));
  Value *start = tf_const_ints(builder, DT_I64, INTS(0, 0, 0));
  Value *sizes = tf_pack(builder, VALUES(pairing->outer, pairing->length, pairing->inner));
  return TF_OP(builder, Reshape, TF_OP(builder, Slice, rows, start, sizes), pairing->shape);
}

bool uses_threefry(const BitSource *source) {
  if (!source->algorithm) return false;
  Value *value = tf_skip_identities(source->algorithm);
  while (op_is(value->op, OP_TF_EXECUTOR_island))
    value = tf_skip_identities(op_operand(island_yield(value->op), value->index));
  int64_t algorithm;
  return value_int(value, &algorithm) && algorithm == THREEFRY;
}

typedef struct {
  Value *low, *high;
} Words;

static Words words_of(Builder *builder, Value *x) {
  Value *low = tf_cast_elements(builder, x, DT_U32);
  return (Words){low,
                 tf_cast_elements(builder, with_scalar(builder, OP_TF_RightShift, x, 32), DT_U32)};
}

static Value *rotated_left(Builder *builder, Value *x, int bits) {
  Value *high = with_scalar(builder, OP_TF_LeftShift, x, bits);
  return tf_binary(builder, OP_TF_BitwiseOr, high,
                   with_scalar(builder, OP_TF_RightShift, x, 32 - bits));
}

// Threefry-2x32-20 of the counter plus the offset of each element of `shape`.
static Words threefry(Builder *builder, const BitSource *source, Value *shape) {
  static const int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  Value *zero = axis(builder, 0);
  Value *count = TF_OP(builder, Prod, tf_cast_elements(builder, shape, DT_I64), zero);
  Value *offsets = TF_OP(builder, Range, i64(builder, 0), count, i64(builder, 1));
  offsets = tf_cast_elements(builder, TF_OP(builder, Reshape, offsets, shape), DT_U64);
  Words x = words_of(builder, tf_binary(builder, OP_TF_AddV2, offsets,
                                        TF_OP(builder, GatherV2, source->counter, zero, zero)));
  Words key = words_of(builder, TF_OP(builder, GatherV2, source->key, zero, zero));
  Value *parity = tf_binary(builder, OP_TF_BitwiseXor, key.low, key.high);
  Value *keys[] = {key.low, key.high, with_scalar(builder, OP_TF_BitwiseXor, parity, 0x1bd11bda)};
  for (int injection = 0; injection <= 5; injection++) {
    for (int i = 0; injection && i < 4; i++) {
      x.low = tf_binary(builder, OP_TF_AddV2, x.low, x.high);
      x.high = tf_binary(builder, OP_TF_BitwiseXor, x.low,
                         rotated_left(builder, x.high, rotations[(injection + 1) % 2 * 4 + i]));
    }
    x.low = tf_binary(builder, OP_TF_AddV2, x.low, keys[injection % 3]);
    x.high = tf_binary(builder, OP_TF_AddV2, x.high,
                       with_scalar(builder, OP_TF_AddV2, keys[(injection + 1) % 3], injection));
  }
  return x;
}

Value *random_bits(Builder *builder, const BitSource *source, Value *shape, DType dtype) {
  if (source->seed)
    return build_unranked(builder, OP_TF_StatelessRandomUniformFullInt, VALUES(shape, source->seed),
                          dtype);
  if (!uses_threefry(source))
    return build_unranked(builder, OP_TF_StatelessRandomUniformFullIntV2,
                          VALUES(shape, source->key, source->counter, source->algorithm), dtype);
  if (dtype == DT_U32) {
    Pairing pairing = pairing_of(builder, shape);
    Words words = threefry(builder, source, pairs_shape(builder, &pairing, 1));
    return join_pairs(builder, &pairing, words.low, words.high);
  }
  Words words = threefry(builder, source, shape);
  Value *high =
      with_scalar(builder, OP_TF_LeftShift, tf_cast_elements(builder, words.high, DT_U64), 32);
  return tf_binary(builder, OP_TF_BitwiseOr, high, tf_cast_elements(builder, words.low, DT_U64));
}
