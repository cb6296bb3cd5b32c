// The fallback to builtins, for other passes.
#pragma once

#include "ir/ir.h"

// What tfl-legalize-via-exec does, for just those ops.
void tfl_legalize_via_exec(Arena *arena, Ops ops);
