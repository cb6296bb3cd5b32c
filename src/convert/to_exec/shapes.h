// Reshapes for values of a known rank, whose sizes may be open. A size is a scalar of i64. It is a
// constant wherever the type tells, so that the new types keep all that was known.
#pragma once

#include "ir/builder.h"

// Those of the axes from `start` up to `end`.
Values exec_dims(Builder *builder, Value *x, int start, int end);
Value *exec_product(Builder *builder, Values sizes);

// One of the sizes may be the constant -1.
Value *exec_reshape(Builder *builder, Value *x, Values sizes);
Value *exec_reshape_like(Builder *builder, Value *x, Value *like);
// With axes of those sizes, or with just one, in the place of those from `start` up to `end`.
Value *exec_regroup_axes(Builder *builder, Value *x, int start, int end, Values sizes);
Value *exec_merge_axes(Builder *builder, Value *x, int start, int end);
// A tensor of one element as a scalar.
Value *exec_scalar(Builder *builder, Value *x);
