// The flow of values among the ops of one block, where an op counts with all that is nested in it.
#pragma once

#include "ir/ir.h"

// A set that remembers the order in which its ops came.
typedef struct {
  Ops list;
  PtrMap members;
} OpSet;

static inline OpSet op_set(Arena *arena) { return (OpSet){{0}, {.arena = arena}}; }
OpSet op_set_of(Arena *arena, Ops ops);
// Returns whether the op is new.
bool op_set_add(OpSet *set, Op *op);
static inline bool op_set_has(const OpSet *set, const Op *op) {
  return op && map_has(&set->members, op);
}

// Ops of one block, sorted and without repeats.
Ops ops_in_order(Arena *arena, Ops ops);
// The ops of a block, but for its terminator.
Ops body_ops(Arena *arena, const Block *block);
// The values that the op's regions capture, then its operands.
Values op_inputs(Arena *arena, const Op *op);
// The ops of its block that use its results, once for each use.
Ops op_users(Arena *arena, const Op *op);
// The one op that uses the value, once; or NULL.
static inline Op *sole_user(const Value *value) {
  return value_has_one_use(value) ? value->uses->op : NULL;
}
// The results of these ops of one block that other ops use.
Values escaping_values(Arena *arena, Ops ops);
// Moves the ops before `op` that use its results, at any distance, to right after it.
void sink_users_below(Arena *arena, Op *op);
// Whether the value is defined outside the op.
static inline bool is_defined_above(const Value *value, const Op *op) {
  return !op_contains(op, block_parent(value_block(value)));
}
