// A collection of equal elements as one tensor of a static shape, with a row for each element.
// Indices and sizes are tensors of one i32.
#pragma once

#include "passes/tf/lowering/lowering.h"

Value *index_const(Builder *builder, int64_t index);
Value *index_of_scalar(Builder *builder, Value *scalar);

// Zeros, with as many rows as `capacity` says. NULL after it reports at `op` that it is no
// constant.
Value *buffer_create(Builder *builder, const Op *op, Type element, Value *capacity);
Value *buffer_zeros(Builder *builder, Type type);
// One row, still of the buffer's rank; and the same as an element.
Value *buffer_row(Builder *builder, Value *buffer, Value *index);
Value *buffer_get(Builder *builder, Value *buffer, Value *index);
// An element, or a row, as a row.
Value *buffer_as_row(Builder *builder, Value *buffer, Value *element);
Value *buffer_set(Builder *builder, Value *buffer, Value *index, Value *element);
Value *buffer_add(Builder *builder, Value *a, Value *b);
// Here `indices` is a vector.
Value *buffer_gather(Builder *builder, Value *buffer, Value *indices);
// Adds the rows to those at the indices, or replaces those.
Value *buffer_scatter_add(Builder *builder, Value *buffer, Value *indices, Value *rows);
Value *buffer_scatter(Builder *builder, Value *buffer, Value *indices, Value *rows);

// A tf.MlirLocalVarOp for values of that type.
Value *local_variable(Builder *builder, Type type);
static inline void assign(Builder *builder, Value *variable, Value *value) {
  build_op(builder, OP_TF_AssignVariableOp, VALUES(variable, value), NO_TYPES, NO_ATTRS);
}
