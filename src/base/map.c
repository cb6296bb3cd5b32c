#include "base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(const void *data, size_t size) { return size ? XXH3_64bits(data, size) : 0; }

// Both tables probe linearly, and double when they are two thirds full.
static bool is_full(size_t used, size_t capacity) { return 3 * used >= 2 * capacity; }
static size_t grown_capacity(size_t capacity) { return capacity ? 2 * capacity : 8; }

typedef struct PtrEntry {
  const void *key;
  union {
    const void *value;
    intptr_t successor; // An index plus one.
  };
} PtrEntry;

static PtrEntry *find_entry(const PtrMap *map, const void *key) {
  for (size_t i = hash_pointer(0, key);; i++) {
    PtrEntry *entry = &map->entries[i & (map->capacity - 1)];
    if (entry->key == key || !entry->key) return entry;
  }
}

static PtrEntry *claim_entry(PtrMap *map, const void *key) {
  if (is_full(map->used, map->capacity)) {
    PtrMap grown = {map->arena, NULL, map->used, grown_capacity(map->capacity)};
    grown.entries = NEW_ARRAY(map->arena, PtrEntry, grown.capacity);
    for (size_t i = 0; i < map->capacity; i++)
      if (map->entries[i].key) *find_entry(&grown, map->entries[i].key) = map->entries[i];
    *map = grown;
  }
  PtrEntry *entry = find_entry(map, key);
  map->used += !entry->key;
  entry->key = key;
  return entry;
}

void *map_get(const PtrMap *map, const void *key) {
  return map->capacity ? (void *)find_entry(map, key)->value : NULL;
}

void map_put(PtrMap *map, const void *key, const void *value) {
  claim_entry(map, key)->value = value;
}

bool map_add(PtrMap *map, const void *key) {
  PtrEntry *entry = claim_entry(map, key);
  if (entry->value) return false;
  entry->value = key;
  return true;
}

int64_t map_get_index(const PtrMap *map, const void *key) {
  return map->capacity ? find_entry(map, key)->successor - 1 : -1;
}

void map_put_index(PtrMap *map, const void *key, int64_t index) {
  claim_entry(map, key)->successor = index + 1;
}

typedef struct SetEntry {
  uint64_t hash;
  const void *member;
} SetEntry;

void *set_find(const HashSet *set, uint64_t hash, bool (*matches)(const void *, const void *),
               const void *key) {
  if (!set->capacity) return NULL;
  for (size_t i = hash;; i++) {
    const SetEntry *entry = &set->entries[i & (set->capacity - 1)];
    if (!entry->member || (entry->hash == hash && matches(entry->member, key)))
      return (void *)entry->member;
  }
}

static void place(HashSet *set, SetEntry entry) {
  size_t i = entry.hash;
  while (set->entries[i & (set->capacity - 1)].member) i++;
  set->entries[i & (set->capacity - 1)] = entry;
  set->used++;
}

void set_insert(HashSet *set, uint64_t hash, const void *member) {
  if (is_full(set->used, set->capacity)) {
    HashSet grown = {set->arena, NULL, 0, grown_capacity(set->capacity)};
    grown.entries = NEW_ARRAY(set->arena, SetEntry, grown.capacity);
    for (size_t i = 0; i < set->capacity; i++)
      if (set->entries[i].member) place(&grown, set->entries[i]);
    *set = grown;
  }
  place(set, (SetEntry){hash, member});
}

typedef struct {
  Str key;
  const void *value;
} Pair;

static bool has_key(const void *pair, const void *key) {
  return str_equal(((const Pair *)pair)->key, *(const Str *)key);
}

void *strmap_get(const StrMap *map, Str key) {
  const Pair *pair = set_find(&map->pairs, hash_bytes(key.data, key.size), has_key, &key);
  return pair ? (void *)pair->value : NULL;
}

void strmap_put(StrMap *map, Str key, const void *value) {
  uint64_t hash = hash_bytes(key.data, key.size);
  Pair *pair = set_find(&map->pairs, hash, has_key, &key);
  if (!pair) {
    pair = NEW(map->pairs.arena, Pair);
    set_insert(&map->pairs, hash, pair);
  }
  *pair = (Pair){key, value};
}
