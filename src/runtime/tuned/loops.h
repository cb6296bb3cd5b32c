// Binds ops to the loop engine (kernels/loop.h).
#pragma once

#include "kernels/loop.h"
#include "runtime/kernel.h"

enum { MAX_LOOP_ARRAYS = 32 };

static inline Loop *call_loop(Call *call, const Shape *shape) {
  return loop_create(call->arena, call->cpu->isa, shape);
}
// Of an operand, or of a result. A planned loop's arrays are the operands, and then the results.
static inline View operand_view(const Call *call, int operand, const Shape *shape) {
  return dense_view(operand, call->in[operand]->dtype, &call->in[operand]->shape, shape);
}
static inline View result_view(const Call *call, int result) {
  const Tensor *tensor = call->out[result];
  return dense_view(call->in_count + result, tensor->dtype, &tensor->shape, &tensor->shape);
}
// Returns their number.
static inline int list_arrays(const Call *call, void **arrays) {
  for (int i = 0; i < call->in_count; i++) arrays[i] = call->in[i]->data;
  for (int i = 0; i < call->out_count; i++) arrays[call->in_count + i] = call->out[i]->data;
  return call->in_count + call->out_count;
}

// For `plan`: finishes the loop and makes it the step, if the engine can do it.
bool take_loop(Call *call, Loop *loop);
// For a step: finishes the loop, which the engine can do, and runs it.
void run_loop(Call *call, Loop *loop, void *const *arrays);

// Adds an element-wise op or an activation, whose operands are those values. `op` has its types.
int apply_op(Loop *loop, Call *op, const int *operands);
// Whether the op is an integer division or power that may fail, as far as its operands are known.
bool may_fail(const Call *op, Isa isa);
// `exec.reduce` of `value`, into that array.
void apply_reduction(Loop *loop, Call *op, int value, int array);
