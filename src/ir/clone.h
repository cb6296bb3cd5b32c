// Deep copies.
#pragma once

#include "ir/op.h"

// In these, `mapping` takes values and blocks to their stand-ins, and gains those that are copied.
// An operand that it lacks is used as it is.

// A detached copy. `mapping` may be NULL.
Op *op_clone(const Op *op, PtrMap *mapping);

static inline Value *mapped(const PtrMap *mapping, Value *value) {
  Value *stand_in = map_get(mapping, value);
  return stand_in ? stand_in : value;
}
void map_values(PtrMap *mapping, Values from, Values to);
