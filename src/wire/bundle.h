// TensorFlow's checkpoint: PREFIX.index and the shards PREFIX.data-SSSSS-of-NNNNN.
#pragma once

#include "base/tensor.h"

typedef struct Bundle Bundle;

// Reads the index into `scratch`. Shards are mapped into `storage` when first needed.
Bundle *bundle_open(Arena *scratch, Arena *storage, const char *prefix, Error *error);

// Reads a tensor, however it was sliced when saved, and checks its checksum. `description` is empty
// for all of it, or selects a part as RestoreV2's `shape_and_slices` does: "4 2 2,2:-". The data
// are read-only and last as long as `storage`. Where the file's alignment allows they are not
// copied.
bool bundle_read(Bundle *bundle, Str key, Str description, Tensor *tensor, Error *error);
