// Follows resource handles through calls, control flow and identities, from the arguments that are
// bound to global tensors to the ops that use them.
#pragma once

#include "dialects/tf_saved_model/saved_model.h"

// Values among which a handle is passed on. Any of them may hold what any other does.
typedef struct HandleClass {
  Ops globals;
  Ops readers;
  Op *writer;            // One of the users that do more than read it, or NULL.
  bool has_other_source; // It may also hold a resource that is no global tensor.
  bool is_discarded;     // Set this before `erase_discarded_handles`.
  struct HandleClass *merged_into;
} HandleClass;

typedef struct {
  Op *module;
  Arena *arena;
  PtrMap classes; // For each resource value, and each global tensor that is bound.
  PtrMap passed;  // The uses that only pass a handle on, and the values that they give it to.
} Handles;

Handles *trace_handles(Arena *arena, Op *module);
// NULL for a global tensor that no argument is bound to.
HandleClass *global_handles(Handles *handles, const Op *global);
// Removes the arguments, operands and results that carry a discarded class, which has no reader or
// writer left.
void erase_discarded_handles(Handles *handles);
