// A function in the form that runners read: its values numbered as slots of one frame, each op
// bound to its kernel, and each value's last use known.
#pragma once

#include "passes/exec/overlap.h"
#include "runtime/kernel.h"
#include "runtime/storage.h"

typedef struct {
  const Slot *constant; // If NULL, the operand is in `slot`.
  int slot;
  bool is_last; // Nothing reads the value afterwards, so it may be taken.
} Operand;

typedef Vec(int) SlotList;
typedef struct Body Body;

typedef struct Instruction {
  const Op *op;
  const Kernel *kernel, *tuned; // A terminator has neither.
  const void *prepared, *tuned_prepared;
  Operand *operands;
  int operand_count;
  int first_result, result_count;
  int *last_uses; // For each result, the position in its body of the last op to need it.
  SlotList dying; // What to release after it.
  int site;       // Its number in the function.
  int first_port; // Where its operands, and then its results, lie in a frame's `ports`.
  bool is_pure;
  Body *bodies;
  int first_staging; // Of a loop: slots for the next state.
  const Function *callee;
  Vec(const Function *) branches; // Of an op with `callees`.
} Instruction;

struct Body {
  Instruction *instructions; // The terminator follows the last.
  int count;
  SlotList unused; // Arguments to release on entry.
};

struct Function {
  Op *op;
  int index; // In the program.
  Body body; // Its arguments are the first slots.
  Vec(const Instruction *) sites;
  int slot_count, port_count;

  Vec(Function *) callees;
  Ops unsupported;
  Effect effect;
  bool reads_state, writes_state; // Set for its callees too once it is an entry point.
  // For each argument, what it is bound to; or NULL for one that the caller passes.
  const Slot **bound_inputs;
  Types inputs;
  const char **input_names;
};

static inline int function_input_count(const Function *function) {
  return op_body(function->op, 0)->args.count;
}
static inline int function_output_count(const Function *function) {
  return op_body(function->op, 0)->last->operands.count;
}

// Fills in `function` from `block`. Functions that it calls are declared, but not compiled.
void compile_function(Program *program, Function *function, Block *block);

// From registry.c. NULL for an op that has none.
const Kernel *plain_kernel(OpId id);
const Kernel *tuned_kernel(OpId id);
