// Files of records in the Riegeli format.
#pragma once

#include "base/error.h"

typedef struct {
  uint64_t position; // Of its chunk in the file, plus its number in the chunk.
  Str data;
} RiegeliRecord;
typedef Vec(RiegeliRecord) RiegeliRecords;

bool is_riegeli(Str content);
// All the records, in order. They lie in the arena.
bool riegeli_read(Arena *arena, Str content, RiegeliRecords *records, Error *error);
