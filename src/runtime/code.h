// The code of a program, which convert/exec_to_program writes and runners read. It refers to
// nothing of the IR. A function's values are numbered as the slots of one frame, each instruction
// is bound to its kernel, and each value's last use is known.
#pragma once

#include "runtime/constants.h"
#include "runtime/kernel.h"
#include "runtime/program.h"

typedef struct {
  Constant *constant; // If NULL, the operand is in `slot`.
  int slot;
  bool is_last; // Nothing reads the value afterwards, so it may be taken.
  // It is the current value of a variable, to which the instruction's result is assigned next.
  bool is_written_back;
} Operand;

typedef Vec(int) SlotList;
typedef Vec(Function *) FunctionList;
typedef struct Body Body;

typedef struct Instruction {
  const char *name;             // Of its op.
  const char *node;             // In the source model, or "".
  int line;                     // In MLIR text, or 0.
  const Kernel *kernel, *tuned; // A terminator has neither.
  Param params;
  Operand *operands;
  int operand_count;
  int first_result, result_count;
  const DType *result_dtypes;
  int *last_uses; // For each result, the position in its body of the last instruction to need it.
  SlotList dying; // What to release after it.
  int site;       // Its number in the function.
  int first_port; // Where its operands, and then its results, lie in a frame's `ports`.
  bool is_pure;

  Body *bodies;
  int body_count;
  int first_staging; // Of a loop: slots for the next state.
  FunctionList callees;

  Tensor *operand_types; // What the IR knew, while a kernel has yet to be prepared. Else NULL.
  const void *prepared, *tuned_prepared;
} Instruction;

struct Body {
  Instruction *instructions; // The terminator follows the last.
  int count;
  SlotList unused; // Arguments to release on entry.
};

struct Function {
  int index; // In the program.
  int input_count, output_count;
  Body body; // Its inputs are the first slots.
  Vec(Instruction *) sites;
  int slot_count, port_count;
  bool is_prepared;

  // Of an entry point.
  const char *refusal;            // Why it cannot run, or NULL.
  Constant **bound_inputs;        // For each input, its value; or NULL if the caller passes it.
  bool reads_state, writes_state; // It or a function that it calls does.
};
