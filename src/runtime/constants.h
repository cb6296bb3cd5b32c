// The constants of a program, and who owns their elements.
//
// The compiler lends them from the IR. `program_take_constants` then copies the small ones, and
// takes over the memory of the large ones where it lies. That memory goes back to the system once
// every instruction that reads it has packed it, so a model never holds its weights twice. So that
// a signature that is never called does not keep them, the other readers of weights that have been
// packed are prepared ahead of their functions.
#pragma once

#include "runtime/program.h"
#include "runtime/storage.h"

typedef Vec(struct Instruction *) Instructions;

typedef struct Constant {
  Slot value;
  bool is_splat;        // The data is one element, until the constant is prepared.
  Instructions readers; // One for each operand that it is.
  bool is_bound;        // An input or a variable reads it too, so it stays.
  struct Extent *extent;
  struct Constant *initial; // Of a variable's handle: the value that it has yet to be given.
} Constant;

// Makes it ready to be read. Accepts NULL.
void constant_prepare(Program *program, Constant *constant);
