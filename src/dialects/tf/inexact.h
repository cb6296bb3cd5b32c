// Guards for the rewrites of TensorFlow's passes that hold only for ordinary values.
#pragma once

#include "ir/op.h"

// An argument of a function, or a constant without NaN or infinity. TensorFlow's passes take any
// value to be finite, and its test cases fix that for arguments; a computed float is not trusted.
bool is_presumed_finite(const Value *value);
// Whether `quotient`, of a division by the f32 constant, may become a product with its reciprocal.
// That must be a normal number; and exact, if the quotient is rounded to a whole one or compared.
bool may_multiply_by_reciprocal(const Value *quotient, Attr divisor);
// Whether the indices of a scatter are a constant that names some position twice.
bool repeats_an_index(Arena *scratch, const Value *indices);
// Whether they are known not to.
bool has_distinct_indices(Arena *scratch, const Value *indices);
