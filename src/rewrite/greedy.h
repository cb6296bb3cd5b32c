// Applies folds and patterns until nothing changes, in the same order as MLIR's greedy driver.
//
// Each round puts every op on a worklist, and merges and hoists the constants. Each op is then
// erased if it is dead, else folded, else offered to the patterns.
#pragma once

#include "rewrite/pattern.h"

typedef struct {
  PatternSets patterns;
  bool with_canonical_patterns;
  bool with_inexact_patterns; // Among the canonical ones.
  bool top_down;
  bool no_folding;
  bool keep_constants_in_place;
  bool keep_unreachable_blocks;
  int max_rounds; // 0 means 10.
  // If set, only ops for which it holds are erased, folded or rewritten.
  bool (*filter)(const Op *op);
} GreedyConfig;

// Rewrites what is nested in `root`. Returns whether it came to rest within the rounds.
bool rewrite_greedily(Op *root, GreedyConfig config);

static inline bool apply_patterns(Op *root, const PatternSet *patterns) {
  return rewrite_greedily(root, (GreedyConfig){.patterns = PATTERN_SETS(patterns)});
}
