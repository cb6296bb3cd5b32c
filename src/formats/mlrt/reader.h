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
  Op *resource_init; // As `tf` ops. May be NULL.
  PtrMap hoisted;    // Its values, by the attributes of their indices.
} Reader;

// Those that return false have reported an error.

// From read.c.
Cell *new_cell(Reader *reader, Value *tensor);
Cells cells_of(Reader *reader, Values tensors);
bool trace_node(Reader *reader, Builder *builder, const Op *op, const Tf__Node *node,
                Values operands, Values *results);
// Traces the function that `ref` names, and all the streams that it starts.
bool trace_call(Reader *reader, Builder *builder, const Op *caller, Attr ref, Cells args,
                Values *results);

// From read_control_flow.c. `op` is a branch or a loop.
bool trace_branch(Reader *reader, Builder *builder, const Op *op, Values operands, Values *results);
bool trace_while(Reader *reader, Builder *builder, const Op *op, Values operands, Values *results);
bool trace_async_while(Reader *reader, Builder *builder, const Op *op, Values operands,
                       Values *results);
bool trace_map_fn(Reader *reader, Builder *builder, const Op *op, Values operands, Values *results);

// From read_tfrt.c.
void drop_chains(Arena *arena, Op *func);
// For the ops that MLRT has no like of.
bool trace_tfrt_op(Reader *reader, Builder *builder, const Op *op, Values operands,
                   Values *results);

// From saved_model.c. `op` sets or gets hoisted values.
void set_hoisted(Reader *reader, const Op *op, Value *value);
bool get_hoisted(Reader *reader, Builder *builder, const Op *op, Values *results);
// Replaces each tf._TfrtGetResource by what it stands for.
bool inline_hoisted_values(Reader *reader, Op *module);
bool restore_saved_model(Arena *arena, Op *module);
