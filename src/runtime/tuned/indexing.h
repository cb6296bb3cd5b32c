// The positions of a gather or a scatter, all worked out and checked before any element moves.
#pragma once

#include "runtime/reference/indexing.h"

// They are in a buffer of the call, or are the indices themselves.
const int64_t *resolve_positions(Call *call, const Indexing *indexing, const Tensor *indices);
