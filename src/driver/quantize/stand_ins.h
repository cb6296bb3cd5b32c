// Samples for a model that the user gave none for.
#pragma once

#include "driver/quantize/samples.h"

// The seeded inputs that a conversion is verified on are small random numbers. To a language model
// they are control tokens at a position whose cache is empty, where even the least rounding changes
// everything. So these copies have ids from all over the table that they are looked up in, and
// take any other lone integer beside them for a position, which starts at 0. A call on a single id
// is repeated at the next few positions. None if no input holds ids.
Samples with_plausible_ids(Arena *arena, const Op *module, Samples seeded);
