// Mutations that keep the syntax. Each result is in `arena`, or is `text` itself.
#pragma once

#include "base/random.h"
#include "base/str.h"

// Drops, doubles or changes one piece of `text`, or puts one of `donor` in its place.
Str change_text(Arena *arena, Random *random, Str text, Str donor);
// For MLIR.
Str change_module(Arena *arena, Random *random, Str text);
