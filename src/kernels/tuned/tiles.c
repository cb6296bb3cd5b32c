// The tiles for f32.
#include "kernels/tuned/tile_template.h"

enum { HAS_PAIRS = false };

TILES(DEFINE_TILE)
const TileKernels LEVEL(tile_kernels) = {TILES(LIST_TILE)};
