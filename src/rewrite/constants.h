// Merges equal constants, and hoists them to the front of their function or island.
#pragma once

#include "ir/ir.h"

// Start one as `ConstantPool pool = constant_pool(arena, root);`, and add the ops in their order.
typedef struct {
  const Op *root; // Nothing is hoisted out of it.
  HashSet constants;
  PtrMap members;
} ConstantPool;

static inline ConstantPool constant_pool(Arena *arena, const Op *root) {
  return (ConstantPool){root, {.arena = arena}, {.arena = arena}};
}

// Returns false if an equal constant has taken the op's place, and the op is erased.
bool constant_pool_add(ConstantPool *pool, Op *constant);
