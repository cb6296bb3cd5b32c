// Turning reads and writes of resource variables into the flow of values.
#pragma once

#include "passes/tf/control_flow/editing.h"

// How one block, or the branches of one op together, use a variable.
typedef struct {
  Value *handle;
  Type read_type, written_type; // What the reads, and the writes, have in common. NULL if none.
  bool needs_old_value;         // It is read before it is written.
  bool is_opaque;               // Something uses it that is no plain read or write.
  int writing_blocks;
  Block *last_writer;
  Value *current; // What it holds at the point that `forward_values` has reached.
} Variable;

// `variables` maps handles to Variables; other handles are passed over. A return of the handle is
// no use of it.
void scan_variables(Arena *arena, Block *block, const PtrMap *variables);
// Erases the block's reads and writes of the variables that are not opaque.
void forward_values(Block *block, const PtrMap *variables);
// The type of what the variable holds, from its handle or else from its uses. May be NULL.
Type variable_type(const Variable *variable);

// Gives each read of the block the value that an earlier write stored, and drops overwritten writes
// and the local variables that nothing reads.
void forward_stores(Arena *arena, Block *block);

typedef struct {
  Arena *arena;
  Functions functions;
  bool assumes_initialized; // tf.VarIsInitializedOp is true.
  PtrMap untangled, lifted, lifted_copies;
  int depth;
} Lifter;

static inline Lifter lifter_for(Arena *arena, Op *module, bool assumes_initialized) {
  PtrMap empty = {.arena = arena};
  return (Lifter){arena, functions_of(arena, module), assumes_initialized, empty, empty, empty, 0};
}

// Reports and returns false if calls nest too deep. Otherwise the caller decrements `depth` later.
bool lifter_descend(Lifter *lifter, const Op *op);

bool passes_resources(const Op *op);

// Makes each handle that passes through identities, control flow or calls be the one value that it
// started as, in the function and in all that it calls.
bool untangle_handles(Lifter *lifter, Op *func);

// Moves the reads and writes out of the control flow and calls in an untangled block, so that
// those take and give values.
bool lift_from_control_flow(Lifter *lifter, Block *block);
// The same for one op with regions, whose own blocks are lifted already.
bool lift_from_regions(Lifter *lifter, Op *op);
