// Local rewrites. Most are rules in *.rules files (docs/declarations.md).
#pragma once

#include "ir/ir.h"

typedef struct {
  const char *name;
  OpId root;   // The kind of op that it starts from, or 0 for any.
  int benefit; // Higher is tried first; equal ones in their order.
  // Returns whether it changed the IR. `builder` stands before `op`; `scratch` lasts for the call.
  bool (*apply)(Builder *builder, Op *op, Arena *scratch);
} Pattern;

struct PatternSet {
  const Pattern *patterns;
  int count;
  bool is_inexact; // Its rewrites may change results, if only in their rounding.
};

typedef Vec(const PatternSet *) PatternSets;
#define PATTERN_SETS(...) LIST_OF(PatternSets, const PatternSet *, __VA_ARGS__)

// Opens the function of a pattern in C: `PATTERN(merge_slices) { ... }`.
#define PATTERN(name) static bool name(Builder *builder UNUSED, Op *op, Arena *scratch UNUSED)
