// Runs two models on the same inputs, and compares them.
#pragma once

#include "driver/verify/recording.h"

typedef struct {
  Outcomes outcomes;          // Of the second model, with the first as the reference.
  const char *diverging_node; // The first that both have and that differs, or NULL.
} Difference;

// Without `inputs` they are seeded random ones. The result is in `arena`.
trestle_status diff_models(Arena *arena, const char *first, const char *second,
                           const trestle_options *options, Arrays inputs, Difference *difference);
