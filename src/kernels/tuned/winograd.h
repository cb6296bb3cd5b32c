// What winograd.c shares with the direct convolution that it falls back on.
#pragma once

#include "kernels/tuned/conv.h"
#include "kernels/tuned/winograd_transforms.h"

typedef struct {
  int64_t image, y, x; // Of its first output.
} Tile;

// In floats, for that many tiles of a Winograd form.
int64_t LEVEL(direct_tiles_scratch)(const Filter *filter, int64_t count);
// Computes those channels of the tiles' outputs, each from its own window alone.
void LEVEL(direct_tiles)(const ConvF32 *conv, const Tile *tiles, int64_t count, Span channels,
                         float *scratch);
// Whether the tile's largest input pixel dwarfs all those of some output's window, or is too large
// to transform.
bool LEVEL(tile_has_outlier)(const ConvF32 *conv, Tile tile);
