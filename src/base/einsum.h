// Einsum equations such as "...ij,...jk->...ik", resolved against the shapes of the inputs.
#pragma once

#include "base/dims.h"

// Each axis gets a label, a number from 0. The axes under an ellipsis take the first
// `broadcast_count` labels, aligned at the right; letters follow in the order they appear in.
typedef struct {
  int input_count; // 1 or 2.
  Ints inputs[2];  // The label of each axis.
  Ints output;
  int broadcast_count; // An input may have size 1 along these labels, and is then broadcast.
  Ints sizes;          // For each label. May be DYNAMIC.
  Ints dims;           // Of the output.
} Einsum;

// `shapes` has the dimensions of each input.
bool einsum_resolve(Arena *arena, Str equation, int input_count, const Ints *shapes, Einsum *einsum,
                    Error *error);
