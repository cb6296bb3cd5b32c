// What the files of tfl-legalize-hlo share.
#pragma once

#include "dialects/stablehlo/idioms.h"
#include "passes/tfl/build.h"
#include "rewrite/pattern.h"

// Several ops that together are one of tfl. These go first, and take their parts with them.
extern const PatternSet hlo_idioms_rules, hlo_broadcasting_rules, hlo_average_pool_rules;
// One op each.
extern const PatternSet hlo_elementwise_rules, hlo_layout_rules, hlo_gather_rules,
    hlo_products_rules, hlo_regions_rules, hlo_pools_rules;

// Constants: a vector, and a scalar with the element type of `like`.
Value *ints_constant(Builder *builder, DType dtype, Ints values);
Value *number_like(Builder *builder, const Value *like, double value);
// A tfl.cast, even of a constant or of an i32 tensor: the tfl passes fold those.
Value *cast_to_i32(Builder *builder, Value *value);

// These leave out an op that would change nothing.
Value *reshape_to(Builder *builder, Value *value, Ints dims);
Value *transpose_by(Builder *builder, Value *value, Ints permutation);

Value *broadcast_to(Builder *builder, Value *value, Ints dims);
Value *concatenate(Builder *builder, Values parts, int64_t axis, Type type);
// The positions along one axis of a tensor of those dimensions.
Value *iota_along(Builder *builder, Type element, Ints dims, int axis);
Value *pad_edges(Builder *builder, Value *value, Value *padding, Ints low, Ints high);

// "VALID" or "SAME" if the window's padding is that over axes of those sizes, else NULL.
const char *padding_name(HloWindow window, Ints dims);
