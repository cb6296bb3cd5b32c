// Recognising what StableHLO spells out in several ops or in a region.
#pragma once

#include "dialects/stablehlo/stablehlo.h"

// The splat constant that the value is, or is a broadcast or reshape of. NULL if there is none.
Attr hlo_splat_of(const Value *value);
static inline bool hlo_is_all(const Value *value, double number) {
  return dense_is_all(hlo_splat_of(value), number);
}
// An item of a vector that is joined from single ones, without its reshape. Else NULL.
Value *hlo_item_of(Value *vector, int64_t index);
// Whether each element of the value is its own position along `axis`.
bool hlo_counts_along(Arena *arena, const Value *value, int axis);

// A unit attribute of a slice, a gather or an update that covers all of each open axis of its first
// operand, and has a static size along each other one.
#define WHOLE_OPEN_AXES "trestle.whole_open_axes"

// False for an op in the region of a reduction, a scatter or a sort, which works on scalars.
bool hlo_is_on_tensors(const Op *op);
// The commutative op that a region applies to its two arguments, if that is all it does, else 0.
OpId hlo_combiner(const Op *op, int region);
// Whether the scalar is a constant that changes nothing under the combiner.
bool hlo_is_identity(const Value *value, OpId combiner);

// Whether a reduce_window accumulates along one axis: from its start, or else from its end.
bool hlo_is_scan(Arena *arena, const Op *op, int *axis, bool *is_reversed);

// Whether a reduce gives the extreme values along one axis, and the first position of each.
// `counts_along` is hlo_counts_along, or its like.
bool hlo_is_arg_reduce(Arena *arena, const Op *op,
                       bool (*counts_along)(Arena *, const Value *, int), bool *finds_smallest);

// For a region that compares one function of its first argument and of its second, with LT or GT
// or their like: that comparison. Else NULL.
Op *hlo_key_comparison(const Op *op, int region);
