// What the files of the .tflite reader share. A function that fails has set the reader's error.
#pragma once

#include "formats/tflite/sparsity.h"
#include "formats/tflite/tflite.h"

typedef struct {
  FlatTables groups, buffers;
  PtrMap by_id;
  StrMap contents; // Of each file that has been read, by its real path.
} ExternalBuffers;

typedef struct {
  Arena *arena;
  Context *context;
  Error *error;
  const char *path;
  FlatFile file;
  FlatTables codes, subgraphs, buffers;
  Op *module;
  Op **functions;   // For each subgraph that an operator refers to.
  Ints pending;     // Those of them that have no body yet.
  PtrMap constants; // The latest one that each buffer has given.
  Op *initializer;  // NULL until a CALL_ONCE is read.
  PtrMap called_once;
  ExternalBuffers external;
  SparseLayouts sparse;
  TfliteView *view; // May be NULL.
} Reader;

// Fails if anything that has been read lay outside the file.
bool check_tflite_file(const Reader *reader);

// The function that stands for a subgraph. Its body is read later.
Op *subgraph_function(Reader *reader, int64_t index);
// Sets `values` to the results, which have the given types.
bool call_subgraph(Reader *reader, Builder *builder, int64_t index, Values arguments, Types results,
                   Values *values);
// Has the module's initializer run the subgraph, unless it does so already.
bool call_once(Reader *reader, int64_t index);
// Fills a function that has no arguments yet. `outputs` are the tensors that it returns.
// `input_shapes` is NULL for those of the file.
bool read_subgraph(Reader *reader, int64_t index, const Shape *input_shapes, Ints outputs,
                   Op *func);

int64_t operator_code(Reader *reader, FlatTable table);
// Absent unless they are of that type.
FlatTable operator_options(FlatTable table, int options_type);
// The builtins that have no `tfl` op (read_stablehlo.c). NULL for any other code.
const struct StablehloBuiltin *stablehlo_builtin_of_code(int64_t code);
bool read_stablehlo_builtin(Reader *reader, Builder *builder,
                            const struct StablehloBuiltin *builtin, FlatTable table,
                            Values operands, Types results, Values *values);

// The data in other files (external.c). They last as long as the context.
void index_external_buffers(Reader *reader, FlatTable model);
bool external_buffer_bytes(Reader *reader, int64_t id, Str *bytes);

// Bytes that follow the FlatBuffer, as those of a file above 2 GiB do. None for an offset of 0
// or 1.
Str external_bytes(Reader *reader, FlatTable table, int offset_slot);
Str buffer_bytes(Reader *reader, int64_t index);
// A tensor with no shape is unranked, unless it must have one: old files don't mark their scalars.
// `tensors` are those of its subgraph.
Type read_tensor_type(Reader *reader, FlatTables tensors, FlatTable tensor, bool is_ranked);
