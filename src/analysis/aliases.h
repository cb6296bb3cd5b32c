// Which resources a handle may refer to.
//
// Each function and each region with arguments is looked at by itself: its resource arguments are
// taken to differ, unless `tf._resource_arg_unique_id` says otherwise.
#pragma once

#include "ir/ir.h"

// A piece of state. Compare with ==.
typedef struct {
  bool is_solitary; // Only the ops that name it touch it: even one with unknown effects does not.
} Resource;
typedef Vec(const Resource *) Resources;

// Stands for any resource.
extern const Resource unknown_resource;

typedef struct {
  Arena *arena;
  PtrMap of_value;  // To Resources.
  PtrMap forwarded; // From a function to Ints: for each result, the argument that it is, or -1.
  PtrMap named;     // From an attribute that names a resource.
  Ops funcs;        // Those that were analysed, callees first.
} Aliases;

// Analyses a module, or a function and what it calls.
Aliases *aliases_analyze(Arena *arena, Op *root);

// Never empty. If the unknown resource is among them, it is the only one.
Resources aliases_of(const Aliases *aliases, const Value *handle);
static inline bool handle_is_unknown(const Aliases *aliases, const Value *handle) {
  return aliases_of(aliases, handle).items[0] == &unknown_resource;
}
bool handles_may_alias(const Aliases *aliases, const Value *a, const Value *b);
// The one resource that goes by this name.
Resource *resource_named(Aliases *aliases, Attr name);
