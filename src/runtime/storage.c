#include "runtime/storage.h"

#include "base/system.h"

// Four classes to each doubling, from 256 bytes: at most a fifth of a storage is wasted.
enum { STEPS = 4, UNIT = 64 };

static size_t class_capacity(int size_class) {
  return ((size_t)(STEPS + size_class % STEPS) * UNIT) << (size_class / STEPS);
}

static int class_of(size_t size) {
  if (size <= class_capacity(0)) return 0;
  size_t units = (size - 1) / UNIT;
  int doublings = 61 - __builtin_clzll(units);
  return doublings * STEPS + (int)(units >> doublings) - STEPS + 1;
}

size_t storage_capacity(const Storage *storage) { return class_capacity(storage->size_class); }

Storage *storage_create(Pool *pool, size_t size) {
  if (size > PTRDIFF_MAX / 2) out_of_memory();
  int size_class = class_of(size);
  Storage *storage = pool ? pool->idle[size_class] : NULL;
  if (storage) {
    pool->idle[size_class] = storage->next;
  } else {
    Budget *budget;
    storage =
        charged_alloc(sizeof(Storage) + class_capacity(size_class), _Alignof(Storage), &budget);
    storage->budget = budget;
    prefer_huge_pages(storage, size);
  }
  atomic_init(&storage->references, 1);
  storage->size_class = size_class;
  storage->pool = pool;
  storage->finish = NULL;
  atomic_init(&storage->bounded_size, 0);
  atomic_init(&storage->bound, 0);
  return storage;
}

static void storage_free(Storage *storage) {
  charged_free(storage, sizeof(Storage) + storage_capacity(storage), storage->budget);
}

void storage_recycle(Storage *storage) {
  if (storage->finish) storage->finish(storage);
  if (!storage->pool) {
    storage_free(storage);
    return;
  }
  storage->next = storage->pool->idle[storage->size_class];
  storage->pool->idle[storage->size_class] = storage;
}

void storage_transfer(Storage *storage, Pool *pool) {
  Storage *spare = pool->idle[storage->size_class];
  if (spare) {
    pool->idle[storage->size_class] = spare->next;
    spare->pool = storage->pool;
    spare->finish = NULL;
    storage_recycle(spare);
  }
  storage->pool = pool;
}

void pool_drain(Pool *pool) {
  for (int i = 0; i < SIZE_CLASSES; i++)
    while (pool->idle[i]) {
      Storage *storage = pool->idle[i];
      pool->idle[i] = storage->next;
      storage_free(storage);
    }
}

Slot slot_copy(Pool *pool, const Tensor *tensor) {
  size_t size = tensor_size(tensor), text_size = 0;
  int64_t string_count = tensor->dtype == DT_STRING ? tensor_count(tensor) : 0;
  for (int64_t i = 0; i < string_count; i++) text_size += ((const Str *)tensor->data)[i].size;
  Slot copy = {*tensor, storage_create(pool, size + text_size)};
  copy.tensor.data = storage_data(copy.storage);
  if (size) memcpy(copy.tensor.data, tensor->data, size);
  Str *strings = copy.tensor.data;
  char *text = (char *)copy.tensor.data + size;
  for (int64_t i = 0; i < string_count; text += strings[i++].size) {
    if (strings[i].size) memcpy(text, strings[i].data, strings[i].size);
    strings[i].data = text;
  }
  return copy;
}
