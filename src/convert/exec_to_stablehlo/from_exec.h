// The patterns that write `exec` ops as StableHLO. A pattern finds every operand and result with a
// static shape, and the operands of an element-wise op broadcast. It builds either StableHLO ops or
// simpler `exec` ones, which are translated in turn.
#pragma once

#include "convert/from_exec/from_exec.h"
#include "dialects/stablehlo/build.h"

extern const PatternSet hlo_from_math_rules, hlo_from_layout_rules, hlo_from_indexing_rules,
    hlo_from_numeric_rules, hlo_from_windows_rules;
// These are for slices whose places are not constant, and find the result's type as it was.
extern const PatternSet hlo_from_moving_slices_rules;

// Whether any `exec` op of that kind, control flow aside, can be translated.
bool has_stablehlo_form(OpId id);

// Whether it is a collective, or asks for its replica, and can be translated for that many
// replicas.
bool has_collective_form(const Op *op, int64_t replicas);
// NULL if its groups are not constant, or its operand does not fit them.
Value *translate_collective(Builder *builder, const Op *op);
// The target of the custom call that tells XLA how a value is sharded.
#define SHARDING_CALL "Sharding"

// Whether StableHLO has the type's elements.
static inline bool is_numeric(Type type) {
  return dtype_class(type_dtype(type)) != CLASS_OTHER && !dtype_is_quantized(type_dtype(type));
}

// The elements of an operand that the op's shape depends on, which is therefore a constant. As in
// the kernels, they may be numbers of any type.
static inline Ints constant_ints(const Value *value) {
  Attr dense = value_dense(value);
  Ints items = {0};
  for (int64_t i = 0; dense && i < dense_count(dense); i++)
    vec_push(value->type->context->arena, &items, dense_int(dense, i));
  return items;
}

// Counted from the front.
static inline int constant_axis(const Value *axis, int rank) {
  int64_t value = constant_ints(axis).items[0];
  return (int)(value < 0 ? value + rank : value);
}

// StableHLO's op for the `combiner` attribute of an `exec` op, or 0. A mean is a sum.
OpId combiner_of(const Op *op);
// Asks for products of f32 to be computed in full, which accelerators don't by default.
Value *in_full_precision(Value *product);
Value *hlo_dot(Builder *builder, Value *lhs, Value *rhs, DotAxes axes);
