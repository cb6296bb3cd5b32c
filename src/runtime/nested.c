#include "runtime/nested.h"

#include <assert.h>

#include "kernels/routines.h"
#include "runtime/runner.h"

void call_nested(Call *call, const char *name, const Param *params, Tensors operands,
                 Tensors results) {
  assert(operands.count + results.count <= MAX_NESTED_PORTS);
  Slot slots[MAX_NESTED_PORTS];
  Tensor *ports[MAX_NESTED_PORTS];
  DType dtypes[MAX_NESTED_PORTS];
  for (int i = 0; i < operands.count + results.count; i++) {
    slots[i] =
        (Slot){i < operands.count ? operands.items[i] : results.items[i - operands.count], NULL};
    ports[i] = &slots[i].tensor, dtypes[i] = ports[i]->dtype;
  }
  Instruction instruction = {name,
                             .kernel = find_kernel(name),
                             .tuned = find_tuned_kernel(name),
                             .params = params ? *params : (Param){0},
                             .operand_count = operands.count,
                             .result_count = results.count,
                             .result_dtypes = dtypes + operands.count,
                             .is_pure = true};
  Call inner = runner_call_of(call->runner, &instruction, ports);
  call_infer(&inner);
  for (int i = 0; i < results.count; i++) {
    call_check_result(&inner, i);
    if (!inner.out[i]->data) inner.out[i]->data = call_buffer(call, 1, tensor_size(inner.out[i]));
    results.items[i] = *inner.out[i];
  }
  call_plan(&inner);
  call_run_step(&inner);
  call->falls_back |= inner.falls_back;
}

Tensor call_op(Call *call, const char *name, const Param *params, Tensors operands, DType dtype,
               void *data) {
  Tensor result = {dtype, .data = data};
  call_nested(call, name, params, operands, (Tensors){&result, 1, 0});
  return result;
}

Tensor call_cast(Call *call, const Tensor *tensor, DType dtype, void *data) {
  if (tensor->dtype == dtype && !data) return *tensor;
  return call_op(call, "exec.cast", NULL, TENSORS(*tensor), dtype, data);
}

static DType widened(DType dtype) {
  if (is_half(dtype)) return DT_F32;
  return dtype_size(dtype) < 4 && !dtype_is_float(dtype) ? DT_I32 : dtype;
}

void run_widened(Call *call) {
  Tensor tensors[MAX_NESTED_PORTS] = {0}, *results = tensors + call->in_count;
  for (int i = 0; i < call->in_count; i++)
    tensors[i] = call_cast(call, call->in[i], widened(call->in[i]->dtype), NULL);
  for (int i = 0; i < call->out_count; i++) {
    results[i].dtype = widened(call->out[i]->dtype);
    if (results[i].dtype == call->out[i]->dtype) results[i].data = call->out[i]->data;
  }
  call_nested(call, call->name, call->params, (Tensors){tensors, call->in_count, 0},
              (Tensors){results, call->out_count, 0});
  for (int i = 0; i < call->out_count; i++)
    if (results[i].data != call->out[i]->data)
      call_cast(call, &results[i], call->out[i]->dtype, call->out[i]->data);
}

void run_reference(Call *call) {
  Call plain = *call;
  call_step(&plain, call->kernel->run, NULL, 0);
  if (call->kernel->plan) call->kernel->plan(&plain);
  call_run_step(&plain);
}
