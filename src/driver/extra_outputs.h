// Watching the values inside a model, by making them further outputs.
#pragma once

#include "ir/ir.h"

typedef struct {
  const char *name; // Of the new output.
  Value *value;
} ExtraOutput;
typedef Vec(ExtraOutput) ExtraOutputs;

// For the function of a signature, which has one block.
void add_extra_outputs(Arena *arena, Op *func, ExtraOutputs extras);
