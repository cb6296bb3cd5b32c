// Samples for a model that the user gave none for.
#pragma once

#include "driver/quantize/samples.h"

typedef struct {
  Samples measured;
  // Others, to fit the weights to. Even random ids show which channels are large and which go
  // together. None if the model takes more than integers, since nothing tells the scale of floats.
  Samples fitted;
} StandIns;

// The seeded inputs that a conversion is verified on are small random numbers. To a transformer
// they are control tokens, a mask of 0 to 15 and a position whose cache is empty, and the least
// rounding then changes everything. So these copies have ids from all over the table that they are
// looked up in. Any other integers beside ids are taken for a mask, which is all 1, or if there is
// just one, for a position, which starts at 0. A call on a single id is repeated at the next few
// positions. None if no input holds ids.
StandIns make_stand_ins(Arena *arena, const Op *module, Samples seeded);
