// Rewrites ops into a target's, all the way or not at all.
//
// The patterns for an op are tried by benefit. One counts only if each op that it builds is legal
// or can be made so in turn; otherwise what it built is taken back. So a pattern need not know the
// target's limits, and may lean on others. It must do no more than build ops and change or replace
// its root, and may give up halfway.
#pragma once

#include "rewrite/pattern.h"

typedef struct {
  PatternSets patterns;
  bool (*is_legal)(Op *op);
  PatternSets entry_patterns; // Tried last, and not on the ops that patterns build.
  bool infers_types; // Of each op that a pattern builds, once its operands are in their last form.
} Target;

// Visits the ops nested in `root` once, in order. Those with regions, and those for which nothing
// works, stay as they are.
void legalize(Op *root, Target target);
// Rewrites each of `ops`, legal or not. What a pattern leaves in regions must become legal too.
void legalize_ops(Arena *arena, Ops ops, Target target);
