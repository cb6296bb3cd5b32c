// What the commands need of conversion beyond the public API.
#pragma once

#include "api/targets.h"

// The text of the passes that lead to a target.
const char *conversion_pipeline(Arena *arena, const Target *target, const trestle_options *options);

// Whether an op counts when a model's size is told: constants and plumbing don't.
bool is_computation(const Op *op);

typedef struct {
  Str content;
  int64_t op_count;
} Translation;

// Converts a model in memory, without checking the result, which is in `arena`.
trestle_status translate(Arena *arena, Arena *scratch, const char *path, const Target *target,
                         const trestle_options *options, Translation *translation);
