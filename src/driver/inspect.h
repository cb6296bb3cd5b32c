// What `trestle inspect` tells of a model. Each returns a status, and a result in `arena`.
#pragma once

#include <jansson.h>

#include "driver/options.h"

// docs/commands.md describes the report.
trestle_status inspect_model(Arena *arena, const char *path, const trestle_options *options,
                             const json_t **result);
// A picture of the model's ops, in Graphviz's language.
trestle_status draw_model(Arena *arena, const char *path, const trestle_options *options, Str *dot);
