// A matmul or an einsum as lists of letters, for the passes that rewrite its equation.
#pragma once

#include "passes/exec/fusion/fusion.h"

enum { RESULT = 2 };

// The product's tensors, and a letter for each of their axes.
typedef struct {
  Value *values[3];
  Ints letters[3];
} Product;

// `broadcast_count` gets the number of the first letters, along which an operand may be broadcast.
// There are at most MAX_LETTERS, and room for a few more.
enum { MAX_LETTERS = 20 };
bool read_product(Arena *arena, Op *op, Product *product, int *broadcast_count);
// NULL if it is not known which operands are broadcast.
Attr write_equation(Arena *arena, Product *product, int broadcast_count);
// What exec-fold-transposes does to one product.
void fold_transposes_around(Arena *arena, Op *op);
