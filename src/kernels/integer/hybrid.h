// What the two halves of a hybrid layer share: the rows of its input, as operands.
//
// A row is the window of one pixel. A word of weights (strips.h) becomes several vectors of
// operands, the first of which has the lowest bits of each of its 2 or 4 parts. The input is
// shuffled to match, so that a weight takes only a shift and a mask. The rows of a tile are
// interleaved by cache lines, so that one pointer serves them all.
#pragma once

#include "kernels/integer/dots.h"
#include "kernels/tuned/strips.h"

// A row's sums of products s become (s - zero * the sum of the weights) * scale.
typedef struct {
  float zero, scale;
} RowFactors;

typedef struct {
  char *operands; // Those past the end of a row are anything.
  int64_t stride; // The bytes that a row has room for.
  RowFactors *factors;
  char *bytes; // Room for TILE_ROWS more rows.
} OperandRows;

enum { LINE_SIZE = 4 * LINE_FLOATS };

// Of the tile that takes the next of the rows that are `left`.
INLINE int tile_height(int64_t left) { return left > 4 ? TILE_ROWS : left > 2 ? 4 : (int)left; }
// Where the byte `at` of a tile's first row lies.
INLINE int64_t operand_offset(int height, int64_t at) {
  return at + (at & -LINE_SIZE) * (height - 1);
}

// The vectors of operands that a word of weights has.
INLINE int operand_words(int bits) { return 32 / bits / PER_WORD; }
// Narrow weights stay in the highest bits of their bytes, and so are that many times too large.
INLINE int weight_unit(int bits) { return PER_WORD == 4 ? 1 << (8 - bits) : 1; }

// A layer on images of many pixels first rounds them all, into memory of this size.
size_t INTEGER_LEVEL(rounded_images_size)(const HybridConv *conv);
void INTEGER_LEVEL(round_images)(const Cpu *cpu, const HybridConv *conv, char *images);
void INTEGER_LEVEL(make_operand_rows)(const HybridConv *conv, const char *images, Span pixels,
                                      OperandRows rows);
