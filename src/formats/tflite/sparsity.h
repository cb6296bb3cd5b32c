// Sparse tensors, in the format of TACO (Kjolstad et al., 2017). The axes of a tensor, and those of
// its blocks, are stored in any order. Each is a level: dense, or compressed as in CSR.
//
// The IR holds them dense. A module remembers the layout that its file had for each type of tensor,
// and the writer uses it again for the constants of that type that are at least as sparse.
#pragma once

#include "formats/tflite/schema.h"

// `type_slot` is LEVEL_SEGMENTS_TYPE or LEVEL_INDICES_TYPE.
Ints sparse_level_indices(Arena *arena, FlatTable level, int type_slot);

// On a module: an array of layouts.
#define TFLITE_SPARSE_LAYOUTS "tfl.sparse_layouts"

// The offset in the dense tensor of each value that is stored. False if the table does not fit.
bool sparse_offsets(Arena *arena, Ints dims, FlatTable sparsity, Ints *offsets);

// Start one zeroed, but for the arena of `by_type`.
typedef struct {
  Attrs layouts;
  PtrMap by_type;
} SparseLayouts;

// `is_direct` is for the weights of a FULLY_CONNECTED, which needs no DENSIFY.
void sparse_layouts_add(SparseLayouts *known, Type type, FlatTable sparsity, bool is_direct);
SparseLayouts sparse_layouts_of(Arena *arena, const Op *module);

typedef struct {
  Attr values; // A vector.
  bool is_direct;
  struct Levels *levels;
} SparseTensor;

// NULL unless `constant`, which holds the elements of a tensor of that type, fits a layout.
const SparseTensor *compress_constant(const SparseLayouts *known, Type type, Attr constant);
FlatRef write_sparsity(FlatBuilder *flat, const SparseTensor *tensor);
