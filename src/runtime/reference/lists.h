// What other parts of the runtime may know of lists.
#pragma once

#include "runtime/storage.h"

static inline bool is_list(const Slot *slot) {
  return slot->tensor.dtype == DT_VARIANT && slot->storage && tensor_count(&slot->tensor) == 1;
}
// A view. An item that has not been set has no dtype.
SlotVec list_items(const Slot *slot);
// A copy whose items hold no storage.
Slot list_borrow_items(Pool *pool, const Slot *slot);
// Replaces the list by a copy that shares its items.
void list_unshare(Pool *pool, Slot *slot);
