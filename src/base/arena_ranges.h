// The memory behind an arena: its size, and keeping a few large arrays where they lie when all else
// in it goes.
#pragma once

#include "base/str.h"

// The bytes that the arena has taken since its last reset, without those of its children.
size_t arena_size(const Arena *arena);

// Destroys the arena, but leaves to `heir` those of the ranges that lie in it or in its children.
// The pages between them go back to the system. They are in the order of their addresses, and don't
// overlap.
void arena_destroy_but_for(Arena *arena, Strs ranges, Arena *heir);
bool arena_has_inherited(const Arena *heir, const void *address);
// Gives the pages of one of those ranges back too.
void arena_discard(Arena *heir, Str range);
