// The innermost loops of the matrix product, one for each shape of tile.
#pragma once

#include "kernels/tuned/gemm.h"

// A single row has too few sums to hide their latency, unless it takes this many panels at once.
enum { WIDE_VECTORS = 8 };

// Memory to fetch meanwhile: each step along the depth asks for a line and moves on `step` bytes.
typedef struct {
  const char *next;
  int64_t step;
} Lookahead;

// Computes `count` tiles, one below the other, from (`row`, `column`) on. Of the activations, it
// applies only a clamp.
typedef void (*TileKernel)(const Gemm *gemm, int64_t row, int64_t column, int64_t count,
                           Lookahead *lookahead);

// By rows and vectors, each less 1.
typedef TileKernel TileKernels[TILE_ROWS][WIDE_VECTORS];
extern const TileKernels LEVEL(f32_tiles), LEVEL(f16_tiles), LEVEL(bf16_tiles), LEVEL(f64_tiles),
    LEVEL(i32_tiles), LEVEL(i64_tiles);
