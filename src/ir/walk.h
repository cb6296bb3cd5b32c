// Visiting nested ops.
#pragma once

#include "ir/op.h"

// Every op nested in `root`, outer before inner, without `root` itself. The body may change the
// current op, but to erase or move ops, loop over one of the lists below.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the macro declares its first argument.
#define FOR_NESTED_OPS(op, root) for (Op *op = walk_next(root, root); op; op = walk_next(op, root))

Op *walk_next(const Op *op, const Op *root);
// The same, but passes over what is nested in `op`.
Op *walk_skip(const Op *op, const Op *root);

// Snapshots of the ops nested in `root`. Test `op->erased` if the loop erases more than its own op.
Ops ops_preorder(Arena *arena, const Op *root);
Ops ops_postorder(Arena *arena, const Op *root);
// Those of one kind, outer before inner.
Ops ops_of_kind(Arena *arena, const Op *root, OpId id);

// The values that the regions use and that are defined outside them, in order of first use.
Values captured_values(Arena *arena, Regions regions);
