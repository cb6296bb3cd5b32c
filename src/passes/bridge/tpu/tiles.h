// Cuts a value into tiles, and joins them again. `tiles` has the number of pieces along each axis,
// and the pieces go in row-major order. An axis that does not divide is padded.
#pragma once

#include "ir/ir.h"
#include "wire/sharding.h"

// The types of the shards that a core has, of values with those types and shardings.
Types core_types(Arena *arena, Types whole, const Sharding *shardings, int core);
Values split_into_tiles(Arena *arena, Builder *builder, Value *value, Ints tiles);
Value *join_tiles(Arena *arena, Builder *builder, Values pieces, Ints tiles, Type type);
