#include "runtime/devices/ranks.h"

#include "runtime/devices/mpi.h"

// A message is a stage, and then tensors or the text of an error. Each piece is padded to 8 bytes.
typedef enum { IDLE, AT_COLLECTIVE, FINISHED, FAILED } Stage;

int rank_of_replica(int64_t replica, int count) { return (int)(replica * mpi_size() / count); }

bool rank_runs_replica(int replica, int count) {
  return rank_of_replica(replica, count) == mpi_rank();
}

static void put(Buffer *out, const void *data, size_t size) {
  buffer_append(out, (Str){data, size});
  while (out->size % 8) buffer_putc(out, 0);
}

static void *take(Str *rest, size_t size) {
  void *data = (void *)rest->data;
  *rest = str_slice(*rest, (size_t)round_up((int64_t)size, 8), rest->size);
  return data;
}

static Str pack(Arena *arena, Stage stage, const Tensor *tensors, int count, const Error *failure) {
  Buffer out = {.arena = arena};
  put(&out, &stage, sizeof stage);
  if (failure) put(&out, failure->message, strlen(failure->message) + 1);
  for (const Tensor *tensor = tensors; !failure && tensor < tensors + count; tensor++) {
    put(&out, tensor, sizeof *tensor);
    put(&out, tensor->data, tensor_size(tensor));
    const Str *strings = tensor->data;
    for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor_count(tensor); i++)
      put(&out, strings[i].data, strings[i].size);
  }
  return buffer_str(&out);
}

static Tensor unpack_tensor(Str *rest) {
  Tensor tensor = *(Tensor *)take(rest, sizeof tensor);
  tensor.data = take(rest, tensor_size(&tensor));
  Str *strings = tensor.data;
  for (int64_t i = 0; tensor.dtype == DT_STRING && i < tensor_count(&tensor); i++)
    strings[i].data = take(rest, strings[i].size);
  return tensor;
}

// Sets the stage that the busy ranks agree on.
static bool exchange_round(Arena *arena, const Str *sent, Stage *stage, Tensor *all, int count,
                           Error *error) {
  Str *messages = NEW_ARRAY(arena, Str, mpi_size());
  if (!mpi_exchange(arena, sent, messages, error)) return false;
  bool agree = true;
  int found = 0;
  *stage = IDLE;
  for (int rank = 0; rank < mpi_size(); rank++) {
    Str rest = messages[rank];
    Stage theirs = *(Stage *)take(&rest, sizeof theirs);
    if (theirs == FAILED) return fail(error, "rank %d: %s", rank, rest.data);
    if (theirs == IDLE) continue;
    agree &= *stage == IDLE || *stage == theirs;
    *stage = theirs;
    while (rest.size && found < count) all[found++] = unpack_tensor(&rest);
  }
  return agree || fail(error, "some replicas wait at a collective, while others have ended");
}

bool ranks_exchange(Arena *arena, const Tensor *const *own, int own_count, Tensor *all, int count,
                    Error *error) {
  Str *sent = NEW_ARRAY(arena, Str, mpi_size());
  for (int i = 0; i < mpi_size(); i++)
    sent[i] = i && own[i] == own[i - 1] ? sent[i - 1]
                                        : pack(arena, AT_COLLECTIVE, own[i], own_count, NULL);
  Stage stage;
  return exchange_round(arena, sent, &stage, all, count, error);
}

bool ranks_finish(Arena *arena, const Error *failure, bool has_replicas, const Tensor *own,
                  int own_count, Tensor *all, int count, Error *error) {
  Stage stage = has_replicas ? FINISHED : IDLE;
  Str *sent = NEW_ARRAY(arena, Str, mpi_size());
  for (int i = 0; i < mpi_size(); i++)
    sent[i] = i ? sent[0] : pack(arena, failure ? FAILED : stage, own, own_count, failure);
  // A rank without replicas sits through the others' collectives.
  Arena *round = arena_create(arena);
  do {
    arena_reset(round);
    if (!exchange_round(round, sent, &stage, all, count, error)) return false;
  } while (stage == AT_COLLECTIVE);
  return true;
}

bool ranks_share_variables(Arena *arena, const State *state, Error *error) {
  Vec(Tensor) written = {0}; // Each value follows its variable's index.
  for (int i = 0; i < state->resources.count; i++) {
    Resource *variable = state->resources.items[i];
    if (!variable->is_unshared) continue;
    variable->is_unshared = false;
    vec_push(arena, &written, (Tensor){DT_I32, {0}, arena_copy(arena, &i, sizeof i)});
    vec_push(arena, &written, variable->value.tensor);
  }
  Str *messages = NEW_ARRAY(arena, Str, mpi_size());
  if (!mpi_all_gather(arena, pack(arena, FINISHED, written.items, written.count, NULL), messages,
                      error))
    return false;
  for (int rank = mpi_size() - 1; rank >= 0; rank--) {
    Str rest = messages[rank];
    take(&rest, sizeof(Stage));
    while (rest.size) {
      int index = *(int *)unpack_tensor(&rest).data;
      if (index >= state->resources.count) return fail(error, "rank %d runs another model", rank);
      Tensor value = unpack_tensor(&rest);
      variable_store(state->resources.items[index], &value);
    }
  }
  return true;
}
