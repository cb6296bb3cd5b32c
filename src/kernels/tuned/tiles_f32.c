// The tiles for f32.
#include "kernels/tuned/tile_template.h"

#define ARITHMETIC ARITHMETIC_F32
DEFINE_TILES(f32_tiles);
