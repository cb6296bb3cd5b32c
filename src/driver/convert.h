// Converting a model from one format to another.
#pragma once

#include "driver/targets.h"

// A job, as `trestle_convert` describes it.
trestle_status convert_model(const char *path, const char *output_path,
                             const trestle_options *options, char **report);

// The text of the passes that lead to a target.
const char *conversion_pipeline(Arena *arena, const Target *target, const trestle_options *options);

// Whether an op counts when a model's size is told: constants and plumbing don't.
bool is_computation(const Op *op);

// Loads a model into `arena`, and runs those passes on it.
trestle_status translate(Arena *arena, const char *path, const Target *target,
                         const trestle_options *options, Op **module);
