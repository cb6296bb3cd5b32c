// The kernel of tables of bytes.
#include "kernels/bytes.h"

#include "exec/tuned/tuned.h"

static void map_step(Call *call) {
  byte_map(call->cpu, &(ByteMap){tensor_count(call->in[0]), call->in[1]->data, call->in[0]->data,
                                 call->out[0]->data});
}

void fused_byte_map(Call *call) {
  for (int i = 0; i < 2; i++)
    if (!is_bytes(call->in[i])) call_refuse_dtype(call, call->in[i]->dtype);
  call_same_dims(call, dims_of(call->in[1]), INTS(256));
  call_result(call, 0, call->in[1]->dtype, dims_of(call->in[0]));
  call->may_overwrite = 1;
  call_step(call, map_step, NULL, 0);
}
