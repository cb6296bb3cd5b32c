// Finds the patterns that may apply to an op, for the rewrite drivers.
#pragma once

#include "rewrite/pattern.h"

typedef Vec(const Pattern *) Patterns;

// Start one as `{sets, {.arena = arena}}`.
typedef struct {
  PatternSets sets;
  PtrMap lists; // For each OpInfo that has come up.
} PatternIndex;

// In the order in which they are tried.
Patterns patterns_for(PatternIndex *index, const Op *op);
