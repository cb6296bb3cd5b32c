// The kernels of tables that list a function of 8 or 16 bits.
#include "kernels/bytes.h"

#include "kernels/threads.h"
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

static void gather_range(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Call *call = context;
  const uint16_t *table = call->in[0]->data, *indices = call->in[1]->data;
  uint16_t *output = call->out[0]->data;
  for (int64_t i = start; i < end; i++) output[i] = table[indices[i]];
}

static void gather_step(Call *call) {
  parallel_ranges(call->cpu->pool, tensor_count(call->out[0]), 16, gather_range, call);
}

// With an entry for every index, none can be out of range.
static void plan_table_gather(Call *call) {
  if (call->in[1]->dtype == DT_U16 && dtype_size(call->in[0]->dtype) == 2 &&
      ints_equal(dims_of(call->in[0]), INTS(UINT16_MAX + 1)))
    call_step(call, gather_step, NULL, 0);
}

const Kernel byte_kernels[] = {{"exec.map_bytes", map_shape, map_bytes, .takes_unranked = true},
                               {0}};

const Kernel tuned_byte_kernels[] = {
    {"exec.map_bytes", .plan = plan_map},
    {"exec.gather", .plan = plan_table_gather},
    {0},
};
