#pragma once

#include "runtime/state.h"

// A Program's `specialize` hook, whose `compiler` is the IR's Registry.
bool specialize_for_device(const void *registry, Arena *arena, Specialization *task, Error *error);
