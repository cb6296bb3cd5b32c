// What compile.c, which sees a whole module, shares with instructions.c, which sees one function.
#pragma once

#include "ir/ir.h"
#include "runtime/state.h"

// What the compiler knows of a function beyond its code.
typedef struct {
  Function function; // First, so that a callee leads here.
  Block *block;
  Ops unsupported;
  bool reads_state, writes_state; // Its own ops do.
} Source;

typedef struct {
  Program *program;
  Arena *scratch;
  bool is_folding;
  Vec(Source *) sources;
  PtrMap functions; // By their ops.
  PtrMap constants; // By their attributes; and the handles of global tensors, by their ops.
  StrMap resources;
} Compiler;

// The function for a `func.func` with one block, which is compiled later if it is new.
Function *declare_function(Compiler *compiler, Op *func);
// What an `exec.resource` or a constant op stands for. NULL for any other op, and for a value that
// no tensor can hold.
Constant *constant_of(Compiler *compiler, const Op *op);

void compile_function(Compiler *compiler, Source *source);
