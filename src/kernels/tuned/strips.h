// The packed form of stored weights (kernels/hybrid.h).
//
// A strip has two vectors of outputs, and is read from start to end, so that a single row of input
// streams through memory. A lane holds a word of one output: 32 bits of its weights, as the file
// has them. So packing only transposes words. A strip is laid out as:
//
//   offsets                two vectors of f32
//   for each block:
//     scales               one vector of f16; or without blocks, two of f32
//     for each word:       two vectors
//
// For a hybrid layer, an output's offset is the sum of its weights, by which the input's zero point
// is multiplied. For a weight-only one it is the weights' own zero point.
#pragma once

#include "kernels/geometry.h"
#include "kernels/hybrid.h"
#include "kernels/tuned/vector.h"

enum { STRIP_VECTORS = 2, STRIP_COLUMNS = STRIP_VECTORS * LANES };

typedef struct {
  int64_t blocks, block_words; // The words of a strip without blocks are padded to an even number.
  int64_t scales_size, size;   // In floats.
  int64_t count;
} Strips;

INLINE Strips strips_of(const HybridLayer *layer) {
  int64_t depth = hybrid_depth(layer), per_word = 32 / layer->bits;
  Strips strips = {1, round_up(divide_up(depth, per_word), 2), .scales_size = STRIP_COLUMNS};
  if (layer->block_size)
    strips = (Strips){depth / layer->block_size, layer->block_size / per_word,
                      .scales_size = STRIP_COLUMNS / 2};
  strips.size =
      STRIP_COLUMNS + strips.blocks * (strips.scales_size + strips.block_words * STRIP_COLUMNS);
  strips.count = divide_up(layer->shape.outputs, STRIP_COLUMNS);
  return strips;
}

// Those of one of the two vectors, for the block that starts at `block`.
INLINE Floats block_scales(const Strips *strips, const float *block, int vector) {
  return strips->scales_size == STRIP_COLUMNS ? v_load(block + vector * LANES)
                                              : v_load_f16(block + vector * LANES / 2);
}

// The weight at that position of each word.
INLINE Lanes weight_of_words(Floats words, int bits, int position) {
  return (Lanes)((Bits)words << (32 - bits * (position + 1))) >> (32 - bits);
}
