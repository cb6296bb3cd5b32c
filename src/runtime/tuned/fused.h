// The form that the fused ops have, for the passes that make them and the kernels that run them.
#pragma once

#include "kernels/epilogue.h"
#include "runtime/params.h"

// The operands of a layer. In a stack, the three constants come once for each convolution.
enum { LAYER_INPUT, LAYER_WEIGHTS, LAYER_SCALE, LAYER_BIAS, LAYER_RESIDUAL, LAYER_CONSTANTS = 3 };

// Of an op that holds a program. Whoever builds one splits a longer one.
enum { MAX_STEPS = 48, MAX_STEP_OPERANDS = 4, MAX_CHAIN_INPUTS = 24, MAX_CHAIN_RESULTS = 4 };

// An activation is a list of a name and some numbers.
extern const char *const activation_names[ACTIVATION_COUNT];

static inline int activation_arity(ActivationKind kind) {
  return kind == ACTIVATION_CLAMP ? 2 : kind == ACTIVATION_LEAKY_RELU;
}

// NULL stands for no activation. False if the list is malformed.
bool activation_from_param(const Param *list, Activation *activation);
