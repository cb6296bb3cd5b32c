// What the library and the commands need of runners beyond the public API.
#pragma once

#include "api/arrays.h"
#include "runtime/profile.h"

// A runner that is freed with the arena.
trestle_status runner_in_arena(Arena *arena, trestle_model *model, trestle_runner **runner);
// Calls the signature of that name, or the only one: a format that holds a single entry point may
// not keep its name.
trestle_status run_named(trestle_runner *runner, const char *name, Arrays inputs,
                         const trestle_signature **signature, const trestle_tensor **outputs);
// For profiling.
Runner *inner_runner(const trestle_runner *runner);
