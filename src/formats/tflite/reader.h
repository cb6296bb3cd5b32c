// What the files of the .tflite reader share. A function that fails has set the reader's error.
#pragma once

#include "formats/tflite/schema.h"

typedef struct {
  Arena *arena;
  Context *context;
  Error *error;
  FlatFile file;
  FlatTables codes, subgraphs, buffers;
  Op *module;
  Op **functions;   // For each subgraph that an operator refers to.
  Ints pending;     // Those of them that have no body yet.
  PtrMap constants; // The latest one that each buffer has given.
  Op *initializer;  // NULL until a CALL_ONCE is read.
  PtrMap called_once;
} Reader;

// The function that stands for a subgraph. Its body is read later.
Op *subgraph_function(Reader *reader, int64_t index);
// Has the module's initializer run the subgraph, unless it does so already.
bool call_once(Reader *reader, int64_t index);
// Fills a function that has no arguments yet. `outputs` are the tensors that it returns.
bool read_subgraph(Reader *reader, int64_t index, Ints outputs, Op *func);

// Bytes that follow the FlatBuffer, as those of a file above 2 GiB do. None for an offset of 0
// or 1.
Str external_bytes(Reader *reader, FlatTable table, int offset_slot);
Str buffer_bytes(Reader *reader, int64_t index);
// A tensor with no shape is unranked, unless it must have one: old files don't mark their scalars.
// `tensors` are those of its subgraph.
Type read_tensor_type(Reader *reader, FlatTables tensors, FlatTable tensor, bool is_ranked);
