// Watching the values inside a model, by making them further outputs.
#pragma once

#include "ir/ir.h"

typedef struct {
  const char *name; // Of the new output.
  Value *value;
} Tap;
typedef Vec(Tap) Taps;

// For the function of a signature, which has one block.
void add_taps(Arena *arena, Op *func, Taps taps);
