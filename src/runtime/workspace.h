// Lays buffers out in one piece of memory, so that those in use at the same time never overlap.
#pragma once

#include "base/vec.h"

typedef struct {
  int first, last; // It is in use between these steps, both included.
  size_t size;
  size_t offset; // Worked out: a multiple of 64.
} Lifetime;
typedef Vec(Lifetime *) Lifetimes;

// `buffers` are in the order of their first steps. Returns the size of the whole.
size_t lay_out_workspace(Arena *scratch, Lifetimes buffers);
