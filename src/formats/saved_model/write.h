// Writes a SavedModel anew, with other values in its checkpoint. All else is copied from its
// origin, whose checkpoint must be the one that was loaded, or one that was written from it.
#pragma once

#include "formats/saved_model/origin.h"
#include "wire/bundle.h"

// NULL if it has changed or is gone.
Bundle *origin_checkpoint(Arena *arena, const SavedModelOrigin *origin, Error *error);

// `values` has an entry for each of the origin's tensors. One without a type keeps its saved value.
// `path` is a folder, which is written whole or not at all. If it exists, it may hold only what
// this function would write.
bool write_saved_model(Arena *arena, SavedModelOrigin *origin, const Tensor *values,
                       bool is_checkpoint_alone, const char *path, Error *error);
