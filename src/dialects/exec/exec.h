// Everything that a pass needs of the `exec` dialect.
#pragma once

#include "dialects/exec/ids.h"
#include "ir/infer.h"
#include "ir/ir.h"
#include "runtime/params.h"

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
// The coefficients go from the highest power down, and end with a NaN.
Value *exec_polynomial(Builder *builder, Value *x, const double *coefficients);
// An infinite bound adds no op.
Value *exec_clamp(Builder *builder, Value *value, double low, double high);
// A reduction that leaves each of `axes` with size 1.
Value *exec_reduce_keeping(Builder *builder, Value *value, Ints axes, const char *combiner);

// Whether a dense constant can be a tensor. A model cannot spell out a resource or a list: whatever
// its type says, a constant that is no number holds strings.
bool holds_data(Attr dense);

// The op's result types, with all that its shape function adds. It fails if the operands don't fit
// the op. `knowledge` may be NULL.
bool exec_infer_types(Arena *arena, Op *op, Knowledge *knowledge, Types *types, Error *error);
// The same, but it also fails if a shape is open, or an operand that gives axes, sizes or offsets
// is no constant.
bool exec_result_types(Arena *arena, Op *op, Types *types, Error *error);

// The op as the runtime sees it, in `arena`. The parameters are its declared attributes.
Param params_of(Arena *arena, const Op *op);
Param param_of_attr(Arena *arena, Attr attr);
const DType *result_dtypes(Arena *arena, const Op *op);
// Without data. It is unranked if no tensor can have that shape.
Tensor tensor_of_type(Type type);

static inline bool is_plugin_op(const Op *op) {
  return op->id == OP_EXEC_foreign && op->info->dialect != &exec_dialect;
}
