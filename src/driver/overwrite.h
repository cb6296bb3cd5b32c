// Refusing an output that would overwrite what the same job reads.
#pragma once

#include "driver/options.h"

// `model` may be NULL. `inputs` are arrays as `-i` names them. Those that `options` name count too,
// as do its calibration samples and plugins.
trestle_status refuse_overwrite(Arena *arena, const char *output, const char *model, Strs inputs,
                                const trestle_options *options);
