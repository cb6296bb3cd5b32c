// The tiles for integers of 64 bits.
#include "kernels/tuned/tile_template.h"

#define ARITHMETIC ARITHMETIC_I64
DEFINE_TILES(i64_tiles);
