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

// For a driver that visits each op once: they look through the sets in order, whatever the
// benefits.
bool has_pattern_for(PatternSets sets, OpId id);
bool apply_first_pattern(PatternSets sets, Op *op, Arena *scratch);
