// The kernels of tables that list a function of a byte.
#include "kernels/bytes.h"

#include "runtime/tuned/tuned.h"

static void map_step(Call *call) {
  TUNED(call->cpu, byte_map)
  (call->cpu,
   &(ByteMap){tensor_count(call->in[0]), call->in[1]->data, call->in[0]->data, call->out[0]->data});
}

static void map_shape(Call *call) {
  for (int i = 0; i < 2; i++)
    if (!is_bytes(call->in[i])) call_refuse_dtype(call, call->in[i]->dtype);
  call_same_dims(call, call_ranked(call, 1, 1), INTS(256));
  call_result(call, 0, call->in[1]->dtype, dims_of(call->in[0]));
}

static void map_bytes(Call *call) {
  const uint8_t *table = call->in[1]->data, *input = call->in[0]->data;
  uint8_t *output = call->out[0]->data;
  for (int64_t i = 0, count = tensor_count(call->out[0]); i < count; i++)
    output[i] = table[input[i]];
}

static void plan_map(Call *call) {
  call->may_overwrite = 1;
  call_step(call, map_step, NULL, 0);
}

const Kernel byte_kernels[] = {{"exec.map_bytes", map_shape, map_bytes, .takes_unranked = true},
                               {0}};

const Kernel tuned_byte_kernels[] = {{"exec.map_bytes", .plan = plan_map}, {0}};
