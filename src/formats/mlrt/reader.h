// The program is traced: its ops are stepped through as the interpreter would, but each kernel
// appends a `tf` op where it would have run. A stream that waits is set aside until its future is
// fulfilled, so the ops come out in an order that keeps every dependency.
#pragma once

#include "dialects/func/func.h"
#include "dialects/mlrt/mlrt.h"
#include "dialects/tf/tf.h"
#include "formats/graphdef/importer.h"

typedef struct Frame Frame;
typedef Vec(Frame *) Frames;

// What a value of the program holds. A promise and its future share one.
typedef struct {
  Value *tensor; // NULL for a control future, a handle, or a device.
  bool is_ready;
  Frames waiting;
} Cell;
typedef Vec(Cell *) Cells;

typedef struct {
  Arena *arena;
  Importer *importer;
  int depth;
  int64_t steps;
} Reader;

// Those that return false have reported an error.

// From read.c.
Cell *new_cell(Reader *reader, Value *tensor);
Cells cells_of(Reader *reader, Values tensors);
// Traces the function that `ref` names, and all the streams that it starts.
bool trace_call(Reader *reader, Builder *builder, const Op *caller, Attr ref, Cells args,
                Values *results);

// From read_control_flow.c. `op` is a branch or a loop.
bool trace_branch(Reader *reader, Builder *builder, const Op *op, Values operands, Values *results);
bool trace_while(Reader *reader, Builder *builder, const Op *op, Values operands, Values *results);
bool trace_async_while(Reader *reader, Builder *builder, const Op *op, Values operands,
                       Values *results);
bool trace_map_fn(Reader *reader, Builder *builder, const Op *op, Values operands, Values *results);
