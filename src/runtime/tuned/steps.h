// Fused ops that hold a short program of other ops (dialects/exec/fused.ops).
//
// Their shape function is that of each step in turn, and their reference kernel runs the steps one
// by one. So they mean just what they were made of, and a tuned kernel may leave any case to that.
#pragma once

#include "runtime/kernel.h"
#include "runtime/tuned/fused.h"

typedef struct {
  Call call; // With the types of its operands and its result, and the data of known operands.
  int operands[MAX_STEP_OPERANDS];
} FusedStep;

// The values are numbered: the operands of the fused op first, and then the result of each step.
typedef struct {
  FusedStep *steps;
  int count;
  Ints results;
} Steps;

// For `plan`. They last until it returns.
Steps plan_steps(Call *call);

static inline bool step_is(const FusedStep *step, const char *name) {
  return !strcmp(step->call.name, name);
}
// It changes a tensor's shape, and not the order of its elements.
bool is_reshaping(const FusedStep *step);
