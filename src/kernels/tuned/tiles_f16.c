// The tiles for f32 with weights that are stored as f16.
#include "kernels/tuned/tile_template.h"

#define ARITHMETIC ARITHMETIC_F16
DEFINE_TILES(f16_tiles);
