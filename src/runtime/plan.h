// Plans: runs of instructions whose shapes are all worked out ahead.
//
// A plan starts at some instruction, and takes in the following ones for as long as their shapes
// follow from the shapes of what it is given. It computes the small values that follow from those
// too, binds each other op to a step, and lays the values that stay inside it out in one workspace.
#pragma once

#include "runtime/runner.h"

// Runs the body's instructions from `start` by the plan for the current shapes, which it makes if
// need be. Returns the position after them: `start` itself if that instruction cannot be planned.
int run_planned(Runner *runner, const Body *body, int start);

// For `call_view` while a plan is being made.
void plan_view(Tensor *result, const Tensor *operand, int64_t offset);
