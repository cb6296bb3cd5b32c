// A sorted table in LevelDB's layout, which is the index of a TensorFlow checkpoint.
#pragma once

#include "base/error.h"
#include "base/map.h"

typedef struct {
  Str key, value;
} TableEntry;
typedef Vec(TableEntry) TableEntries;

// The entries borrow from `content`. Checks every block's checksum.
bool table_read(Arena *arena, Str content, TableEntries *entries, Error *error);
// The entries come in the order of their keys.
Str table_write(Arena *arena, TableEntries entries);
