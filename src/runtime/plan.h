// Plans: runs of instructions whose shapes are all worked out ahead.
//
// A plan starts at some instruction, and calls the shape function of each in turn on the shapes
// that it is given. It ends before a result that stays open, or a kernel that runs alone. Small
// values that follow from shapes and constants are computed there and then. Every other instruction
// is bound to a step, or becomes a view of its operand.
//
// A value that dies within the plan lies in the runner's workspace (workspace.h), at an offset that
// the plan fixes. One that outlives it gets storage of its own on each run. Each site keeps its
// plans, as far as there is room, keyed by the shapes of their inputs.
//
// Updates are copy-on-write. When the last reader of a plan's input updates it, the input donates
// its storage to the result, on each run in which nothing else refers to that storage. The variable
// that the result is about to be assigned to does not count.
#pragma once

#include "runtime/runner.h"

// Runs the body's instructions from `start` by the plan for the current shapes, which it makes if
// need be. Returns the position after them: `start` itself if that instruction cannot be planned.
int run_planned(Runner *runner, const Body *body, int start);

// For `call_view` while a plan is being made.
void plan_view(Tensor *result, const Tensor *operand, int64_t offset);
// For a kernel's `plan`: its step may retain the storage of this operand. So the operand will not
// lie in the workspace, and nothing in the plan will overwrite it.
void plan_retain(const Tensor *operand);
