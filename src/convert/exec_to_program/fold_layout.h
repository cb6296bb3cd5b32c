// Folds reshapes and transpositions of weights without copying them.
#pragma once

#include "ir/handles.h"

// The constant that `value` is, if an exec op of those kinds computes it from constants. Else NULL.
Attr fold_layout(Arena *scratch, const Value *value);
