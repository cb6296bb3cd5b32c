// Tuned uniform and normal random numbers.
#include "kernels/random.h"

#include "kernels/routines.h"
#include "runtime/nested.h"

static void draw_step(Call *call) {
  const Tensor *key = call->in[1], *counter = call->in[2], *result = call->out[0];
  RandomDraw draw = {(uint64_t)load_int(key->dtype, key->data, 0), .dtype = result->dtype,
                     param_is(call->params, "distribution", "normal"), tensor_count(result),
                     result->data};
  for (int i = 0; i < 2; i++)
    draw.counter[i] = (uint64_t)load_int(counter->dtype, counter->data, i);
  if (draw.counter[0] > UINT64_MAX - (uint64_t)draw.count)
    run_reference(call);
  else
    TUNED(call->cpu, draw_random)(call->cpu, &draw);
}

static void plan_draw(Call *call) {
  DType dtype = call->out[0]->dtype;
  bool is_served = param_is(call->params, "distribution", "uniform") ||
                   (param_is(call->params, "distribution", "normal") && dtype != DT_F64);
  for (int i = 1; i <= 2; i++)
    is_served &= dtype_is_integer(call->in[i]->dtype) && tensor_count(call->in[i]) >= i;
  if (is_served && arithmetic_dtype(dtype)) call_step(call, draw_step, NULL, 0);
}

const Kernel tuned_random_kernels[] = {{"exec.random", .plan = plan_draw}, {0}};
