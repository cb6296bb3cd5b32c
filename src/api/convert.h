// What the commands need of conversion beyond the public API.
#pragma once

#include "api/targets.h"

// The text of the passes that lead to a target.
const char *conversion_pipeline(Arena *arena, const Target *target, const trestle_options *options);

// Whether an op counts when a model's size is told: constants and plumbing don't.
bool is_computation(const Op *op);

// Loads a model into `arena`, and runs those passes on it.
trestle_status translate(Arena *arena, const char *path, const Target *target,
                         const trestle_options *options, Op **module);
