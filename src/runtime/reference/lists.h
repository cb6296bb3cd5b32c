// What other parts of the runtime may know of lists.
#pragma once

#include "runtime/storage.h"

// Whether it holds other values: a list, or any other variant (variants.h).
bool is_list(const Slot *slot);
// A view. An item that has not been set has no dtype.
SlotVec list_items(const Slot *slot);
// A copy whose items hold no storage.
Slot list_borrow_items(Pool *pool, const Slot *slot);
// Replaces the list by a copy that shares its items.
void list_unshare(Pool *pool, Slot *slot);
