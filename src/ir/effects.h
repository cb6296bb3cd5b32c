// What an op may do besides computing its results. src/analysis knows which resources are touched.
#pragma once

#include "ir/handles.h"

// Neither it nor any op nested in it has an effect.
bool op_is_pure(const Op *op);
// At most it reads, or allocates.
bool op_is_read_only(const Op *op);
// Erasing it would change nothing.
bool op_is_dead(const Op *op);
