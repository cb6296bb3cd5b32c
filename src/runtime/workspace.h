// Lays buffers out in one piece of memory, so that those in use at the same time never overlap.
//
// It is a linear scan with best fit: in the order of their first steps, each buffer takes the
// smallest gap that those which have ended leave, or else goes at the end.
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
