// What state each op touches, through its operands, its regions and the functions that it calls.
#pragma once

#include "analysis/aliases.h"

// Each includes those before it. An op that only allocates is ordered by the handle that it gives.
typedef enum { ACCESS_ALLOCATE, ACCESS_READ, ACCESS_WRITE } AccessKind;

typedef struct {
  const Resource *resource;
  AccessKind kind;
} Access;
typedef Vec(Access) Accesses;

typedef struct {
  Aliases *aliases;
  PtrMap of_op; // To Accesses. For a function: those that do not go through its arguments.
  PtrMap pure_funcs;
} AccessTable;

// Analyses a module, or a function and what it calls.
AccessTable *accesses_analyze(Arena *arena, Op *root);
// One for each resource. Empty for an op without effects, or one that was made since.
Accesses accesses_of(const AccessTable *table, const Op *op);
