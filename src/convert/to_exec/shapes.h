// Reshapes for values of a known rank, whose sizes may be open. A size is a scalar of i64. It is a
// constant wherever the type tells, so that the new types keep all that was known.
#pragma once

#include "ir/builder.h"

// Those of the axes from `start` up to `end`.
Values sizes_of(Builder *builder, Value *x, int start, int end);
Value *product_of(Builder *builder, Values sizes);

// One of the sizes may be the constant -1.
Value *reshaped(Builder *builder, Value *x, Values sizes);
Value *shaped_like(Builder *builder, Value *x, Value *like);
// With axes of those sizes, or with just one, in the place of those from `start` up to `end`.
Value *regrouped_axes(Builder *builder, Value *x, int start, int end, Values sizes);
Value *merged_axes(Builder *builder, Value *x, int start, int end);
// A tensor of one element as a scalar.
Value *as_scalar(Builder *builder, Value *x);
