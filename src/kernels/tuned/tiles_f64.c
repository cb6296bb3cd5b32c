// The tiles for f64.
#include "kernels/tuned/tile_template.h"

#define ARITHMETIC ARITHMETIC_F64
DEFINE_TILES(f64_tiles);
