// The largest magnitude in a storage of f32, kept up to date while it changes in place.
//
// Attention may skip the unfilled part of a cache only if nothing there is huge or NaN, and finding
// that out on each call would read it all. So a storage remembers a bound for its first bytes. An
// update of a slice raises the bound to what it writes, and any other write forgets it.
#pragma once

#include "runtime/runner.h"

// No element of the operand is larger, and it is above 0. It is infinite unless all are finite. 0
// for an operand that has no storage to remember it in.
float operand_bound(Call *call, int operand);
// For a call whose first result may lie in the memory of an operand.
void update_bound(Call *call);
// For an update whose result has memory of its own, and starts as all zeros.
void bound_update_of_zeros(Call *call);

static inline void forget_bound(Storage *storage) {
  atomic_store_explicit(&storage->bounded_size, 0, memory_order_relaxed);
  atomic_store_explicit(&storage->bound, 0, memory_order_relaxed);
}
