// The order that their effects force on the ops of each block.
//
// Only the direct edges are kept: an op follows all that its predecessors follow. Ops that
// `_parallel_execution_ids` puts in different branches of one group are not ordered. The ops of a
// branch stand together.
#pragma once

#include "analysis/accesses.h"

// "r0:1,p2:0": branch 1 of the replicas of group 0, and branch 0 of parallel group 2.
#define PARALLEL_IDS_ATTR "_parallel_execution_ids"

typedef struct {
  Str group;
  int64_t branch;
} ParallelId;
typedef Vec(ParallelId) ParallelIds;

// Those of the op, or of the one that an island wraps. False if the attribute is malformed.
bool parallel_ids(Arena *arena, const Op *op, ParallelIds *ids);

typedef struct {
  AccessTable *accesses;
  Aliases *aliases;
  PtrMap predecessors, successors;
} SideEffects;

// Analyses a module, or a function.
SideEffects *side_effects_analyze(Arena *arena, Op *root);
// Ops of the same block, in their order.
Ops effect_predecessors(const SideEffects *effects, const Op *op);
Ops effect_successors(const SideEffects *effects, const Op *op);
static inline bool has_effects(const SideEffects *effects, const Op *op) {
  return accesses_of(effects->accesses, op).count > 0;
}
// The other ops between the first and the last of `members` that they reach by values or effects,
// going forwards or backwards. Both lists are in the block's order.
Ops ops_reached_between(Arena *arena, const SideEffects *effects, Ops members, bool forwards);
