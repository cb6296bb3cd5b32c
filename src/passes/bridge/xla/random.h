// XLA's seeded random numbers, computed by ops that give the same values with or without XLA.
#pragma once

#include "passes/tf/lowering/lowering.h"

// Whether XLA's kernel for the op may give other values than TensorFlow's.
bool differs_under_xla(const Op *op);
// Rewrites such an op.
void expand_xla_random(Op *op);

// Where an op's bits come from: a seed, or else the operands that follow it here.
typedef struct {
  Value *seed;
  Value *key, *counter, *algorithm;
} BitSource;

bool uses_threefry(const BitSource *source);
// An array of `shape`, of DT_U32 or DT_U64.
Value *random_bits(Builder *builder, const BitSource *source, Value *shape, DType dtype);

// XLA makes some numbers in pairs, which it lays along the first axis of even size, or else along
// the longest. An odd axis loses its last element.
typedef struct {
  Value *shape;
  Value *outer, *length, *inner; // The sizes before that axis, of it, and after it.
  Value *half;                   // Of the length, rounded up.
} Pairing;

Pairing pairing_of(Builder *builder, Value *shape);
// [outer, half, count, inner]
Value *pairs_shape(Builder *builder, const Pairing *pairing, int count);
// Makes one array of the first and the second of each pair, which have a `count` of 1.
Value *join_pairs(Builder *builder, const Pairing *pairing, Value *first, Value *second);

#define TF_OP(builder, name, ...) apply(builder, OP_TF_##name, VALUES(__VA_ARGS__))

// A broadcasting op with a scalar of the type of `x`.
static inline Value *with_scalar(Builder *builder, OpId id, Value *x, double scalar) {
  return tf_binary(builder, id, x, tf_const_scalar(builder, x->type, scalar));
}
static inline Value *build_unranked(Builder *builder, OpId id, Values operands, DType dtype) {
  return build(builder, id, operands, type_unranked(type_of_dtype(builder->context, dtype)),
               NO_ATTRS);
}
