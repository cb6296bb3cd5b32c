// What the passes that overlap work need to know of `exec` ops, and how they set them apart.
#pragma once

#include "analysis/dataflow.h"
#include "dialects/exec/ids.h"

// In nanoseconds. Less work than this is done before another thread has its data.
enum { WORTH_A_THREAD = 4000 };

// A rough time in nanoseconds, for all that is nested in the op. An open dimension counts as a
// typical one: the runtime will time the real thing.
int64_t estimated_time(const Op *op);
// Even with 1 for each open dimension, the op has work for all threads.
bool fills_the_threads(const Op *op);

typedef enum {
  NO_EFFECT,
  OBSERVES, // It reads state or checks a value, so it must keep its order with ops that change.
  CHANGES,  // Or it does anything else that a helper may not.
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
