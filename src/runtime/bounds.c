#include "runtime/bounds.h"

#include <float.h>
#include <math.h>

#include "kernels/attention.h"

static float largest_of(const Call *call, const void *data, size_t size) {
  return fmaxf(TUNED(call->cpu, largest_magnitude)(data, (int64_t)(size / sizeof(float))), FLT_MIN);
}

// Calls that only read a variable may come here at once. The bound only ever rises, and does so
// before the size that it holds for.
static void raise_bound(Storage *storage, float bound) {
  for (float old = storage->bound;
       old < bound && !atomic_compare_exchange_weak(&storage->bound, &old, bound);)
    continue;
}

float operand_bound(Call *call, int operand) {
  const Slot *slot = operand_slot(call, operand);
  Storage *storage = slot->storage;
  if (!storage) return 0;
  const char *start = storage_data(storage);
  size_t known = storage->bounded_size;
  size_t end = (size_t)((const char *)slot->tensor.data - start) + tensor_size(&slot->tensor);
  if (end % sizeof(float)) return 0;
  if (end > known) {
    raise_bound(storage, largest_of(call, start + known, end - known));
    storage->bounded_size = end;
  }
  return storage->bound;
}

void update_bound(Call *call) {
  Storage *storage = result_slot(call, 0)->storage;
  if (!storage || !atomic_load_explicit(&storage->bounded_size, memory_order_relaxed)) return;
  const Tensor *written = call->in[call->in_count - 1];
  // A bound that is infinite may fall again, once what was not finite has been overwritten.
  if (call->kernel->updates_in_place && written->dtype == DT_F32 && isfinite(storage->bound) &&
      !param_entry(call->params, "combiner"))
    raise_bound(storage, largest_of(call, written->data, tensor_size(written)));
  else
    forget_bound(storage);
}

void bound_update_of_zeros(Call *call) {
  const Slot *result = result_slot(call, 0);
  if (!is_tuned(call->cpu) || !result->storage ||
      result->tensor.data != storage_data(result->storage))
    return;
  result->storage->bounded_size = tensor_size(&result->tensor);
  update_bound(call);
}
