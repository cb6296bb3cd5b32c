// Finds which of a SavedModel's signatures keep it from loading.
#pragma once

#include "driver/options.h"

typedef struct {
  Str name; // A NUL follows it.
  const char *reason;
} SignatureFault;
typedef Vec(SignatureFault) SignatureFaults;

// Loads each signature on its own, and adds the names of those that succeed to `sound`. It finds
// neither kind if the graph cannot be read, or has just one signature or too many. It leaves the
// thread's message empty.
SignatureFaults sort_signatures(Arena *arena, const char *path, const trestle_options *options,
                                Strs *sound);
