#include "driver/outputs.h"

#include <stdlib.h>

#include "driver/job.h"
#include "driver/model.h"
#include "driver/runner.h"
#include "kernels/routines.h"
#include "runtime/runner.h"

// It takes no lock, so a fork may come at any time.
struct Returns {
  atomic_long references; // One for the runner, and one for each kept output.
  atomic_bool is_closed;  // The runner is gone.
  int count;
  _Atomic(Storage *) latest[]; // For each output.
};

typedef struct {
  trestle_tensor view; // First, so that the API's pointer leads back here.
  Slot slot;
  Returns *returns;
  int index;
} KeptOutput;

static void returns_put(Returns *returns, int index, Storage *storage) {
  storage_release(atomic_exchange(&returns->latest[index], storage));
}

static void returns_release(Returns *returns) {
  if (!--returns->references) free(returns);
}

static void returns_close(void *argument) {
  Returns *returns = argument;
  returns->is_closed = true;
  for (int i = 0; i < returns->count; i++) returns_put(returns, i, NULL);
  returns_release(returns);
}

Returns *returns_create(Arena *arena, int count) {
  Returns *returns = calloc(1, sizeof *returns + (size_t)count * sizeof *returns->latest);
  if (!returns) out_of_memory();
  returns->references = 1;
  returns->count = count;
  arena_defer(arena, returns_close, returns);
  return returns;
}

static size_t charged_size(const Storage *storage) {
  return sizeof *storage + storage_capacity(storage);
}

static int idle_count(const Pool *pool, int size_class, int most) {
  int count = 0;
  for (const Storage *at = pool->idle[size_class]; at && count < most; at = at->next) count++;
  return count;
}

void returns_collect(trestle_runner *runner) {
  Returns *returns = runner->returns;
  Pool *pool = &runner->runner->pool;
  for (int i = 0; i < returns->count; i++) {
    if (!atomic_load_explicit(&returns->latest[i], memory_order_relaxed)) continue;
    Storage *storage = atomic_exchange(&returns->latest[i], NULL);
    // A program that frees old outputs of another size must not fill the pool with them.
    if (idle_count(pool, storage->size_class, returns->count) < returns->count) {
      storage->pool = pool;
      storage->budget = runner->model->budget;
      budget_debit(storage->budget, charged_size(storage));
    }
    storage_release(storage);
  }
}

static Slot widened(Runner *runner, const Tensor *from) {
  int64_t count = tensor_count(from);
  Storage *storage = storage_create(&runner->pool, (size_t)count * sizeof(float));
  float *to = storage_data(storage);
  if (is_tuned(&runner->cpu))
    find_cast(runner->cpu.isa, DT_F32, DT_BF16)(count, to, from->data, NULL, NULL);
  else
    for (int64_t i = 0; i < count; i++) to[i] = (float)load_float(DT_BF16, from->data, i);
  return (Slot){{DT_F32, from->shape, to}, storage};
}

typedef struct {
  trestle_runner *runner;
  Slot *result;
  int index;
  bool widens;
  trestle_tensor *view;
} Handover;

static trestle_status hand_over(void *argument) {
  Handover *handover = argument;
  trestle_runner *runner = handover->runner;
  Slot *result = handover->result, slot;
  if (handover->widens && result->tensor.dtype == DT_BF16)
    slot = widened(runner->runner, &result->tensor);
  else if (slot_is_worth_sharing(result) && storage_is_unique(result->storage))
    slot_move(&slot, result);
  else
    slot = slot_copy(&runner->runner->pool, &result->tensor);
  // The last of the outputs that share this storage can then take it.
  slot_clear(result);
  KeptOutput *output = malloc(sizeof *output);
  if (!output) {
    slot_clear(&slot);
    out_of_memory();
  }
  budget_credit(slot.storage->budget, charged_size(slot.storage));
  slot.storage->budget = NULL;
  slot.storage->pool = NULL;
  *output = (KeptOutput){.slot = slot, .returns = runner->returns, .index = handover->index};
  output->view = array_of_tensor(NULL, &output->slot.tensor);
  output->returns->references++;
  handover->view = &output->view;
  return TRESTLE_OK;
}

static trestle_status refuse(void *index) {
  return job_fail(TRESTLE_BAD_CALL, "the runner holds no output %d", *(int *)index);
}

trestle_status output_keep(trestle_runner *runner, int index, bool widens, trestle_tensor **kept) {
  *kept = NULL;
  Slot *results = runner->runner->results.items;
  if (index < 0 || index >= runner->output_count || !results[index].storage)
    return job_call(refuse, &index);
  Handover handover = {runner, &results[index], index, widens, NULL};
  trestle_status status = job_call(hand_over, &handover);
  if (!results[index].storage) runner->output_arrays[index].data = NULL;
  *kept = handover.view;
  return status;
}

trestle_tensor *output_copy(trestle_runner *runner, const Tensor *tensor, bool widens) {
  Handover handover = {runner, &(Slot){*tensor, NULL}, 0, widens, NULL};
  hand_over(&handover);
  return handover.view;
}

void output_free(trestle_tensor *kept) {
  KeptOutput *output = (KeptOutput *)kept;
  if (!output) return;
  returns_put(output->returns, output->index, output->slot.storage);
  if (output->returns->is_closed) returns_put(output->returns, output->index, NULL);
  returns_release(output->returns);
  free(output);
}
