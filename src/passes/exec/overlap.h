// Which `exec` ops may run apart from the rest, and moving them into functions of their own.
#pragma once

#include "analysis/dataflow.h"
#include "dialects/exec/ids.h"

typedef enum {
  NO_EFFECT,
  OBSERVES, // It reads state or checks a value, so it must keep its order with ops that change.
  CHANGES,  // Or it does anything else that a worker may not.
} Effect;
Effect effect_of(const Op *op);

// Constants and the like: each function that needs one has its own.
bool is_copied_where_used(const Op *op);
static inline bool is_list_value(const Value *value) {
  return type_dtype(value->type) == DT_VARIANT;
}
// The ops of the block that touch a list from outside it, or one that is made from such a list.
// They stay with the block's runner, since to hand a list over takes time for each item.
OpSet ops_on_outer_lists(Arena *arena, const Block *block);

// What the ops use of other ops' results and of arguments, once each, less what is copied.
Values inputs_of(Arena *arena, Ops ops);
// Adds a function with copies of the ops to the module around `user`. Returns a reference to it.
Attr copy_into_function(Arena *arena, Op *user, const char *name, Values arguments, Ops ops,
                        Values results);
