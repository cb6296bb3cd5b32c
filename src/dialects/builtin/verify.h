// What the verifiers of all dialects share.
#pragma once

#include "ir/ir.h"

// Calls `check` with an arena that lasts for the call.
static inline bool verify_with_scratch(Op *op, bool (*check)(Op *op, Arena *scratch)) {
  Arena *scratch = arena_create(op->context->arena);
  bool is_valid = check(op, scratch);
  arena_destroy(scratch);
  return is_valid;
}
