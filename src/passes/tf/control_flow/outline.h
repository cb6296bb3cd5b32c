// Moving the regions of control flow into functions.
#pragma once

#include "dialects/func/func.h"

// Gives each op a name of its own, after its location or else its kind: "tf.IfRegion1".
// Start one as `OpNamer namer = {{{.arena = arena}}};`.
typedef struct {
  StrMap counts;
} OpNamer;
const char *unique_op_name(OpNamer *namer, const Op *op);

// Copies the constants that the regions use to their front, and returns the other values that
// they use from outside.
Values sink_constants(Arena *arena, Regions regions);
// The same, but weights stay outside.
Values sink_small_constants(Arena *arena, Regions regions);

// Moves the region's one block into a detached private function, whose last arguments stand for
// `captured`. The terminator becomes a return.
Op *outline_region(Arena *arena, Region *region, const char *name, Values captured);
