// Folding: finding an op's results without creating any op but constants.
#pragma once

#include "ir/ir.h"

typedef enum { NOT_FOLDED, FOLDED_IN_PLACE, FOLDED } FoldOutcome;

// Tries the op's hook, then its traits, then its dialect's hook. On FOLDED, `results` has an entry
// for each result, and the op is still there.
FoldOutcome op_fold(Op *op, Folded *results);
// The same, and on FOLDED builds the constants before the op and replaces it.
FoldOutcome op_fold_and_replace(Op *op, Arena *scratch);
