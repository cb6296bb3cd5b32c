// Which definitions reach which uses.
#pragma once

#include "ir/handles.h"

// Remembers the dominator tree of each region that it is asked about, while no block changes.
// Start one as `Dominance dominance = {{.arena = arena}};`.
typedef struct {
  PtrMap nodes;
} Dominance;

// For two blocks of one region. Every block dominates one that cannot be reached.
bool block_dominates(Dominance *dominance, const Block *a, const Block *b);
bool block_is_reachable(Dominance *dominance, const Block *block);
// False where MLIR lets a use come before its definition: in a graph region, or an unreachable
// block.
bool block_is_ordered(Dominance *dominance, const Block *block);
// Whether `value` is defined wherever `user` runs.
bool value_reaches(Dominance *dominance, const Value *value, const Op *user);
// The same for a single question: with several blocks it takes time in proportion to them.
bool value_dominates(const Value *value, const Op *user);
