// What rules are written with (docs/declarations.md). Every generated *.rules.inc includes it.
#pragma once

#include "rewrite/pattern.h"

// Common guards.

static inline bool one_use(const Value *value) { return value_has_one_use(value); }
static inline bool no_uses(const Value *value) { return !value->uses; }

static inline bool has_dtype(const Value *value, DType dtype) {
  return type_dtype(value->type) == dtype;
}
static inline bool has_floats(const Value *value) {
  return dtype_is_float(type_dtype(value->type));
}
static inline bool has_integers(const Value *value) {
  return dtype_is_integer(type_dtype(value->type));
}
static inline bool have_same_element_type(const Value *a, const Value *b) {
  return type_element(a->type) == type_element(b->type);
}

// All of these fail for an unranked value.
static inline bool is_ranked(const Value *value) { return type_is_ranked(value->type); }
static inline bool has_rank(const Value *value, int rank) {
  return is_ranked(value) && value->type->rank == rank;
}
static inline bool has_rank_at_least(const Value *value, int rank) {
  return is_ranked(value) && value->type->rank >= rank;
}
static inline bool has_rank_at_most(const Value *value, int rank) {
  return is_ranked(value) && value->type->rank <= rank;
}
static inline bool has_static_shape(const Value *value) { return type_is_static(value->type); }
static inline bool have_same_static_shape(const Value *a, const Value *b) {
  return has_static_shape(a) && has_static_shape(b) && ints_equal(a->type->dims, b->type->dims);
}
// Whether `result` has the shape of `input` with 1 for each of the constant `axes`.
bool restores_axes(Arena *scratch, const Value *input, const Value *axes, const Value *result);
// How many elements of `x` go into each of the `sums` that reduce it. NaN if that is unknown.
double terms_in_each(const Value *x, const Value *sums);

// For the generated code.

// The op of that kind whose first result is `value`, or NULL.
static inline Op *rule_match(const Value *value, OpId id) {
  return value->index == 0 ? defined_by(value, id) : NULL;
}
static inline Value *rule_result(const Op *op) {
  return op->results.count ? op_result(op, 0) : NULL;
}

// In these three, `types` may lack those of the last results.
Op *rule_build(Builder *builder, OpId id, Values operands, Types types, NamedAttrs attrs);
// A NULL in `attrs` removes that attribute.
Op *rule_copy(Builder *builder, const Op *original, Values operands, Types types, NamedAttrs attrs);
// A constant of the root's dialect. It has the attribute's type if the dialect allows no other.
Op *rule_constant(Builder *builder, const Op *root, Attr value, Types types);

// `given`, and the other attributes of `from` that ops of kind `id` declare.
NamedAttrs rule_inherit(Arena *scratch, const Op *from, OpId id, NamedAttrs given);
