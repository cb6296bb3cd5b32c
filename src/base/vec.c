#include "base/vec.h"

#include <limits.h>
#include <string.h>

void *vec_grow(Arena *arena, const void *items, int count, int *capacity, size_t item_size) {
  if (count > INT_MAX / 2) out_of_memory();
  int wanted = count < 2 ? 4 : 2 * count;
  void *grown = arena_alloc(arena, (size_t)wanted, item_size);
  *capacity = wanted; // Only now, as the list must stay valid if memory runs out.
  return count ? memcpy(grown, items, (size_t)count * item_size) : grown;
}

bool ints_equal(Ints a, Ints b) {
  return a.count == b.count &&
         (!a.count || memcmp(a.items, b.items, (size_t)a.count * sizeof(int64_t)) == 0);
}

Ints ints_filled(Arena *arena, int count, int64_t value) {
  Ints list = {NEW_ARRAY(arena, int64_t, count), count, count};
  for (int i = 0; i < count; i++) list.items[i] = value;
  return list;
}

Ints ints_copy(Arena *arena, Ints list) {
  size_t size = (size_t)list.count * sizeof(int64_t);
  return (Ints){arena_copy(arena, list.items, size), list.count, list.count};
}

int ints_position(Ints list, int64_t value) {
  for (int i = 0; i < list.count; i++)
    if (list.items[i] == value) return i;
  return -1;
}

bool ints_are_all(Ints list, int64_t value) {
  FOR_EACH(item, list) {
    if (item != value) return false;
  }
  return true;
}

bool ints_contain(Ints list, int64_t value) { return ints_position(list, value) >= 0; }
