// Freeing the strings that a loop no longer needs, with a copying garbage collector.
//
// The bytes of strings lie in an arena, and tensors point into it without counting references. Once
// a loop has made many, it switches to an arena of its own. Between two iterations, only the loop's
// state and the lists in local variables can refer to that one. So a collection copies their
// strings to a new arena, and frees the old. It runs when the garbage outweighs the live strings,
// which keeps both the time and the memory linear.
#pragma once

#include "runtime/runner.h"

typedef struct {
  Runner *runner;
  SlotVec state;
  Arena *outer;      // The runner's arena before the loop.
  size_t start_size; // What it had made by then, or by the last collection.
  size_t threshold;  // How much more it may make before the next.
} LoopStrings;

LoopStrings loop_strings_begin(Runner *runner, SlotVec state);
// Between iterations. `pending` lists any other slots that hold values from earlier iterations.
void loop_strings_collect(LoopStrings *loop, const SlotVec *pending, int pending_count);
void loop_strings_end(LoopStrings *loop);

// Replaces a tensor of strings by a copy whose bytes are in the runner's current arena.
void relocate_strings(Runner *runner, Slot *slot);
