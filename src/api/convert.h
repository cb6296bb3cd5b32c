// What the commands need of conversion beyond the public API.
#pragma once

#include "api/targets.h"

// The text of the passes that lead to a target.
const char *conversion_pipeline(Arena *arena, const Target *target, const trestle_options *options);
