// Running a module uses it up, so it is kept as text, and each run has a context of its own.
#pragma once

#include "ir/ir.h"

Str snapshot_of(Arena *arena, Op *module);
// NULL after an error has been reported.
Op *snapshot_restore(Arena *arena, const char *path, Str snapshot);
