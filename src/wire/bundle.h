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

// A hash of the index, which has the checksum of every tensor.
uint64_t bundle_digest(const Bundle *bundle);
// Those of its tensors, in order.
Strs bundle_keys(const Bundle *bundle);
// Overwrites the part of `whole` that `description` selects.
bool bundle_replace_slice(Arena *arena, Tensor *whole, Str description, const Tensor *part,
                          Error *error);

// bundle_write.c. It writes one shard, from tensors that come in the order of their keys.
typedef struct BundleWriter BundleWriter;

BundleWriter *bundle_writer_open(Arena *arena, const char *prefix, Error *error);
void bundle_writer_add(BundleWriter *writer, Str key, const Tensor *tensor);
// Sets `digest` to what `bundle_digest` will give.
bool bundle_writer_commit(BundleWriter *writer, uint64_t *digest, Error *error);
