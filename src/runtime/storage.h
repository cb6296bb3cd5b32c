// The memory of values that outlive one plan, counted by reference.
#pragma once

#include <stdatomic.h>

#include "base/limits.h"
#include "base/tensor.h"

typedef struct Pool Pool;

typedef struct Storage {
  _Alignas(64) atomic_int references;
  int size_class;
  Pool *pool; // NULL for a variable's, which several runners may hold at once.
  Budget *budget;
  struct Storage *next;
  void (*finish)(struct Storage *storage); // Releases what the data refers to. May be NULL.
  // See bounds.h.
  _Atomic size_t bounded_size;
  _Atomic float bound;
} Storage;

enum { SIZE_CLASSES = 256 };

// Keeps released storage for reuse, so that a runner soon stops calling malloc. Zeroed, it is
// empty.
struct Pool {
  Storage *idle[SIZE_CLASSES];
};

// With one reference. `pool` may be NULL.
Storage *storage_create(Pool *pool, size_t size);
static inline void *storage_data(Storage *storage) { return storage + 1; }
size_t storage_capacity(const Storage *storage);
void storage_recycle(Storage *storage);
// Moves storage to another pool, which gives an idle one in return, so that neither keeps growing.
// Neither may be in use on another thread.
void storage_transfer(Storage *storage, Pool *pool);
void pool_drain(Pool *pool);

// Returns the new count. Only what threads share pays for an atomic operation.
static inline int storage_count(Storage *storage, int change) {
  if (!storage->pool) return atomic_fetch_add(&storage->references, change) + change;
  int count = atomic_load_explicit(&storage->references, memory_order_relaxed) + change;
  atomic_store_explicit(&storage->references, count, memory_order_relaxed);
  return count;
}

// These accept NULL.
static inline Storage *storage_retain(Storage *storage) {
  if (storage) storage_count(storage, 1);
  return storage;
}
static inline void storage_release(Storage *storage) {
  if (storage && storage_count(storage, -1) == 0) storage_recycle(storage);
}
static inline bool storage_is_unique(Storage *storage) {
  return storage && atomic_load(&storage->references) == 1;
}

// A value at run time. Without storage its data is borrowed: a constant's, or the caller's.
typedef struct {
  Tensor tensor;
  Storage *storage;
} Slot;
typedef Vec(Slot) SlotVec;

static inline void slot_clear(Slot *slot) {
  Storage *storage = slot->storage;
  slot->storage = NULL;
  storage_release(storage);
}
static inline void slot_replace(Slot *slot, Slot value) {
  slot_clear(slot);
  *slot = value;
}
// In these two, `to` holds no storage.
static inline void slot_share(Slot *to, const Slot *from) {
  *to = *from;
  storage_retain(to->storage);
}
static inline void slot_move(Slot *to, Slot *from) {
  *to = *from;
  from->storage = NULL;
}

// Numbers and strings, which refer to nothing of the runtime's.
static inline bool is_plain_data(DType dtype) {
  return dtype > DT_INVALID && dtype < DT_COUNT && dtype != DT_RESOURCE && dtype != DT_VARIANT;
}

// Below this many bytes, a copy costs less than handing storage over.
enum { MIN_DONATED_SIZE = 4 << 10 };

// Whether a variable or a caller should hold on to the slot's storage, and not to a copy. A small
// view would keep a large storage alive, and stop it from being updated in place.
static inline bool slot_is_worth_sharing(const Slot *slot) {
  size_t size = tensor_size(&slot->tensor);
  return slot->storage && slot->tensor.dtype != DT_STRING && size >= MIN_DONATED_SIZE &&
         size >= storage_capacity(slot->storage) / 2;
}

// A copy in storage of its own, with the bytes of its strings.
Slot slot_copy(Pool *pool, const Tensor *tensor);
