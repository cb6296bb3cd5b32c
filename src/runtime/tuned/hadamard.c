// The Walsh-Hadamard transform, which spreads outliers over their neighbours before they are
// quantized.
#include "kernels/hadamard.h"

#include <math.h>

#include "runtime/reference/numbers.h"
#include "runtime/tuned/tuned.h"

static void hadamard_shape(Call *call) {
  int64_t size = param_int(call->params, "size"), count = dims_product(dims_of(call->in[0]));
  call_expect_dtype(call, 0, DT_F32);
  require(call, size > 0 && !(size & (size - 1)), "the size is no power of two");
  require(call, count == DYNAMIC || count % size == 0, "the size does not divide the operand's");
  call_result(call, 0, DT_F32, dims_of(call->in[0]));
}

static void hadamard(Call *call) {
  int64_t size = param_int(call->params, "size"), count = tensor_count(call->in[0]);
  Number *x = call_numbers(call, call->in[0]);
  for (int64_t distance = 1; distance < size; distance *= 2) {
    for (int64_t i = 0; i < count; i++) {
      if (i & distance) continue;
      double first = x[i].f, second = x[i + distance].f;
      x[i].f = (first + second) * M_SQRT1_2;
      x[i + distance].f = (first - second) * M_SQRT1_2;
    }
  }
  store_numbers(call->out[0], 0, count, x);
}

static void hadamard_step(Call *call) {
  HadamardF32 transform = *(const HadamardF32 *)call->state;
  transform.input = call->in[0]->data;
  transform.output = call->out[0]->data;
  TUNED(call->cpu, hadamard)(call->cpu, &transform);
}

static void plan_hadamard(Call *call) {
  HadamardF32 transform = {tensor_count(call->in[0]), .size = param_int(call->params, "size")};
  call->may_overwrite = 1;
  call_step(call, hadamard_step, KEEP(call, transform), 0);
}

const Kernel hadamard_kernels[] = {{"exec.hadamard", hadamard_shape, .run = hadamard}, {0}};
const Kernel tuned_hadamard_kernels[] = {{"exec.hadamard", .plan = plan_hadamard}, {0}};
