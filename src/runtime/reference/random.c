// Random numbers from the Philox generator, drawn as TensorFlow draws them: equal seeds give its
// values.
#include <math.h>
#include <stdatomic.h>

#include "runtime/devices/rendezvous.h"
#include "runtime/reference/numbers.h"
#include "runtime/reference/philox.h"

// A truncated distribution draws each group of elements from its own stretch of the counter.
static void draw_normals(Philox start, Tensor *result, bool is_truncated) {
  DType dtype = result->dtype == DT_F64 ? DT_F64 : DT_F32;
  int64_t count = tensor_count(result), group = !is_truncated ? count : dtype == DT_F64 ? 2 : 4;
  for (int64_t i = 0; i < count;) {
    Philox philox = start;
    philox.counter += (unsigned __int128)i * BLOCKS_PER_ELEMENT / 4;
    for (int64_t end = min_int(i + group, count); i < end;) {
      double pair[2];
      next_normals(&philox, dtype, pair);
      for (int k = 0; k < 2 && i < end; k++)
        if (!is_truncated || fabs(pair[k]) < 2) store_number(result, i++, (Number){.f = pair[k]});
    }
  }
}

static void draw_uniform(Philox philox, Tensor *result) {
  DType dtype = result->dtype;
  int64_t count = tensor_count(result);
  if (dtype == DT_F32)
    for (int64_t i = 0; i < count; i++) ((float *)result->data)[i] = next_float(&philox);
  else if (dtype == DT_U32)
    for (int64_t i = 0; i < count; i++) ((uint32_t *)result->data)[i] = next_word(&philox);
  else if (dtype_is_float(dtype))
    for (int64_t i = 0; i < count; i++)
      store_number(result, i, (Number){.f = next_uniform(&philox, dtype)});
  else
    for (int64_t i = 0; i < count; i++)
      store_int(dtype, result->data, i,
                (int64_t)(dtype_bits(dtype) > 32 ? next_long(&philox) : next_word(&philox)));
}

// The Fisher-Yates shuffle of 0, 1, 2 and so on.
static void draw_permutation(Philox philox, int64_t *order, int64_t count) {
  for (int64_t i = 0; i < count; i++) order[i] = i;
  for (int64_t i = 0; i + 1 < count; i++) {
    int64_t other = i + next_word(&philox) % (count - i), moved = order[other];
    order[other] = order[i];
    order[i] = moved;
  }
}

static void draw_shape(Call *call) {
  DType dtype = call->result_dtypes[0];
  bool is_uniform = param_is(call->params, "distribution", "uniform");
  if (param_is(call->params, "distribution", "permutation")
          ? dtype != DT_I64
          : !dtype_is_float(dtype) && !(is_uniform && dtype_is_integer(dtype)))
    call_refuse_dtype(call, dtype);
  call_result(call, 0, dtype, call_listed_dims(call, 0));
}

static void draw(Call *call) {
  Str distribution = param_string(call->params, "distribution");
  Tensor *result = call->out[0];
  Philox philox = call_philox(call, 1);
  if (str_is(distribution, "uniform"))
    draw_uniform(philox, result);
  else if (str_is(distribution, "permutation"))
    draw_permutation(philox, result->data, tensor_count(result));
  else
    draw_normals(philox, result, str_is(distribution, "truncated_normal"));
}

static void key_and_counter_shape(Call *call) {
  call_result(call, 0, DT_U64, INTS(1));
  call_result(call, 1, DT_U64, INTS(2));
}

static void give_key_and_counter(Call *call, uint64_t key, uint64_t low, uint64_t high) {
  *(uint64_t *)call->out[0]->data = key;
  memcpy(call->out[1]->data, (uint64_t[]){low, high}, 2 * sizeof low);
}

static void scramble_seed(Call *call) {
  Philox philox = {.key = 0x02461e293ec8f720, .counter = counter_at(call, 0)};
  uint64_t key = next_long(&philox);
  give_key_and_counter(call, key, 0, next_long(&philox));
}

typedef struct {
  uint64_t seeds[2];
  uint64_t number; // In the order of preparation, which is the same on every rank of MPI.
  _Atomic uint64_t *position;
} Stream;

static const void *start_stream(Call *call) {
  Stream *stream = NEW(call->arena, Stream);
  *stream = (Stream){{param_int(call->params, "seed"), param_int(call->params, "seed2")},
                     call->program->random_stream_count++,
                     NEW(call->arena, _Atomic uint64_t)};
  return stream;
}

// An op without seeds draws from the program's, which all ranks share. Its number keeps it apart
// from other ops, and the replica from the copies of it that other ranks run.
static void advance_stream(Call *call) {
  const Stream *stream = call->prepared;
  uint64_t position = atomic_fetch_add(stream->position, word_at(call, 0, 0));
  const Branch *branch = call->runner->branch;
  uint64_t replica = branch && branch->replicas ? (uint64_t)branch->replica + 1 : 0;
  if (stream->seeds[0] || stream->seeds[1])
    give_key_and_counter(call, stream->seeds[0], position, stream->seeds[1]);
  else
    give_key_and_counter(call, call->runner->program->random_seed, position,
                         stream->number << 32 | replica);
}

const Kernel random_kernels[] = {
    {"exec.random", draw_shape, draw, .takes_unranked = true},
    {"exec.random_key", key_and_counter_shape, scramble_seed, .takes_unranked = true},
    {"exec.random_stream", key_and_counter_shape, advance_stream, .prepare = start_stream,
     .takes_unranked = true},
    {0},
};
