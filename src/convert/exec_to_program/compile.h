// From a module that has been through `exec-pipeline` to a program that the runtime can run.
#pragma once

#include "ir/declaration.h"
#include "runtime/kernel.h"
#include "runtime/program.h"

// Compiles the `entries`, each a `func.func`, the module's initializers, and all that they call. It
// sets one of `functions` for each entry. One that cannot run says so when it is prepared.
//
// The program lives in `arena`. It borrows the elements of constants, and nothing else of the IR.
Program *compile_module(Arena *arena, Op *module, Ops entries, Function **functions);
// For folding: a program whose one function is a block that ends in `exec.yield`. Its results don't
// depend on the processor's tuned kernels.
Program *compile_block(Arena *arena, Block *block, Function **function);

// What the `info` of a plugin's op points to. It has a name of its own, and the id OP_EXEC_foreign.
typedef struct {
  OpInfo info;
  const Kernel *kernel;
  // Gives what the kernel finds in `call->prepared`, in `arena`. It must not refer to the op.
  const void *(*bind)(Arena *arena, const Op *op);
} ForeignOp;
