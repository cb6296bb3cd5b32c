// What the files of the .tflite writer share.
#pragma once

#include "formats/signature.h"
#include "formats/tflite/sparsity.h"

// A subgraph that an operator has referred to.
typedef struct {
  Block *block;
  const char *name;
  const Signature *signature; // Names its tensors, and makes it run the initializers. May be NULL.
  Values captured;            // Passed after the block's arguments.
  bool returns_captured;      // As a loop's body must.
  // Set once it is written.
  FlatRef table;
  Ints inputs, outputs;
} SubgraphPlan;

// The version of a FULLY_CONNECTED whose weights are sparse.
enum { SPARSE_DENSE_VERSION = 8 };

typedef struct {
  int builtin, version;
  Str custom;
} OperatorCode;

typedef struct {
  Arena *arena;
  FlatBuilder flat;
  Vec(SubgraphPlan *) subgraphs;
  Vec(OperatorCode) codes;
  PtrMap buffers;       // The index of each constant's.
  PtrMap quantizations; // The table of each element type with scales, which tensors share.
  Ints initializers;    // The subgraphs that each signature runs once.
  SparseLayouts layouts;
  PtrMap sparse; // The SparseTensor of each value that is written as one.
} Writer;

// The index of each signature's subgraph. Several may have the first.
Ints subgraphs_of_signatures(Arena *arena, Signatures signatures);
// Returns its index.
int64_t plan_subgraph(Writer *writer, SubgraphPlan plan);
void write_subgraph(Writer *writer, SubgraphPlan *plan);
