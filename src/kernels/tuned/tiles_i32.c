// The tiles for integers of 32 bits.
#include "kernels/tuned/tile_template.h"

#define ARITHMETIC ARITHMETIC_I32
DEFINE_TILES(i32_tiles);
