// Hash maps from pointers and from strings to non-NULL pointers.
//
// Start one as `PtrMap map = {.arena = arena};`. They cannot be iterated, so that no result depends
// on addresses: keep a list beside the map where order matters. Putting NULL removes an entry.
#pragma once

#include "base/str.h"

uint64_t hash_bytes(const void *data, size_t size);

static inline uint64_t hash_combine(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 32);
}

static inline uint64_t hash_pointer(uint64_t hash, const void *pointer) {
  return hash_combine(hash, (uintptr_t)pointer);
}

typedef struct {
  Arena *arena;
  struct PtrEntry *entries;
  size_t used, capacity;
} PtrMap;

void *map_get(const PtrMap *map, const void *key);
void map_put(PtrMap *map, const void *key, const void *value);
// A map as a set. Returns whether the key is new.
bool map_add(PtrMap *map, const void *key);
static inline bool map_has(const PtrMap *map, const void *key) { return map_get(map, key) != NULL; }
// A map to numbers that are not negative. A missing key gives -1.
int64_t map_get_index(const PtrMap *map, const void *key);
void map_put_index(PtrMap *map, const void *key, int64_t index);

// A set of objects that the caller hashes and compares: the basis of interning.
typedef struct {
  Arena *arena;
  struct SetEntry *entries;
  size_t used, capacity;
} HashSet;

// The member with that hash for which `matches(member, key)` holds, or NULL.
void *set_find(const HashSet *set, uint64_t hash, bool (*matches)(const void *, const void *),
               const void *key);
void set_insert(HashSet *set, uint64_t hash, const void *member);

// Start one as `StrMap map = {{.arena = arena}};`. Keys are borrowed, and must outlive the map.
typedef struct {
  HashSet pairs;
} StrMap;

void *strmap_get(const StrMap *map, Str key);
void strmap_put(StrMap *map, Str key, const void *value);
