// Kernels that are made of other ops. These run at once, from within a step, and are planned on
// each call. That takes about a microsecond.
#pragma once

#include "runtime/kernel.h"

enum { MAX_NESTED_PORTS = 8 }; // Operands and results.
typedef Vec(Tensor) Tensors;
#define TENSORS(...) LIST_OF(Tensors, Tensor, __VA_ARGS__)

// Runs the op of that name, which is pure and does not run alone. Each result comes with its
// element type, and gets its shape. One that has no data gets a buffer of the call.
void call_nested(Call *call, const char *name, const Param *params, Tensors operands,
                 Tensors results);
// For an op with one result. `data` may be NULL.
Tensor call_op(Call *call, const char *name, const Param *params, Tensors operands, DType dtype,
               void *data);
// `tensor` itself, if it is of that type and `data` is NULL.
Tensor call_cast(Call *call, const Tensor *tensor, DType dtype, void *data);

// A step that runs the call's op in a wider type: f32 for the half types, and i32 for narrow
// integers.
void run_widened(Call *call);
// From within a tuned step: lets the reference kernel do the call after all, or fail it.
void run_reference(Call *call);

static inline Tensor list_tensor(Ints list) {
  return (Tensor){DT_I64, {1, {list.count}}, list.items};
}
