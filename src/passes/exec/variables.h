// Which variable an `exec` op reads or assigns, for passes that walk a block in order.
#pragma once

#include "base/map.h"
#include "passes/exec/overlap.h"

// For a read or an assignment: a key that is equal for handles of the same variable, and differs
// for others. NULL if the op is neither, or if its handle may be that of any variable.
const void *accessed_variable(const Op *op);

// The latest op of some kind for each variable. An op without a variable counts for all of them.
typedef struct {
  PtrMap by_variable;
  Op *on_any, *on_all;
} LatestAccess;

void note_access(LatestAccess *latest, Op *op);
// The latest op that may concern the variable of `access`, or NULL.
Op *latest_access(const LatestAccess *latest, const Op *access);

// The value that this one is a reshape of, or else itself.
Value *before_reshapes(Value *value);
// Whether the op overwrites a part of a variable's value, or of an argument such as a loop's state.
bool updates_state(const Op *op);
