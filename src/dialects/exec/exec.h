// Everything that a pass needs of the `exec` dialect.
#pragma once

#include "dialects/exec/ids.h"
#include "ir/ir.h"

// An op with one result and no attributes.
#define EXEC(builder, name, ...) build(builder, OP_EXEC_##name, VALUES(__VA_ARGS__), NULL, NO_ATTRS)

Value *exec_const(Builder *builder, Attr value);
// A scalar with the element type of `like`. For strings it is empty.
Value *exec_number(Builder *builder, const Value *like, double value);
// Constants of i64, of rank 0 and of rank 1.
Value *exec_int(Builder *builder, int64_t value);
Value *exec_ints(Builder *builder, Ints values);

// `value` itself if it has that element type.
Value *exec_cast(Builder *builder, Value *value, DType dtype);
// `permutation` must be one.
Value *exec_transpose(Builder *builder, Value *value, Ints permutation);
// An infinite bound adds no op.
Value *exec_clamp(Builder *builder, Value *value, double low, double high);
// A reduction that leaves each of `axes` with size 1.
Value *exec_reduce_keeping(Builder *builder, Value *value, Ints axes, const char *combiner);

static inline bool is_plugin_op(const Op *op) {
  return op->id == OP_EXEC_foreign && op->info->dialect != &exec_dialect;
}
