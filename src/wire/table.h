// A sorted table in LevelDB's layout, which is the index of a TensorFlow checkpoint.
#pragma once

#include "base/error.h"
#include "base/map.h"

// Maps each key to a `Str *` that borrows from `content`. Checks every block's checksum.
bool table_read(Arena *arena, Str content, StrMap *entries, Error *error);
