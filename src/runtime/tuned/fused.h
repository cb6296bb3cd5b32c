// The form that the fused ops have, for the passes that make them and the kernels that run them.
#pragma once

#include "kernels/chain.h"
#include "runtime/params.h"

// The operands of a layer. In a stack, the three constants come once for each convolution.
enum { LAYER_INPUT, LAYER_WEIGHTS, LAYER_SCALE, LAYER_BIAS, LAYER_RESIDUAL, LAYER_CONSTANTS = 3 };

// An activation, and each step of a chain, is a list of a name and some numbers.
extern const char *const activation_names[ACTIVATION_COUNT], *const chain_op_names[CHAIN_OP_COUNT];

static inline int activation_arity(ActivationKind kind) {
  return kind == ACTIVATION_CLAMP ? 2 : kind == ACTIVATION_LEAKY_RELU;
}
static inline int chain_op_arity(ChainOp op) {
  return (op >= CHAIN_COPY) + (op >= CHAIN_ADD) + (op >= CHAIN_SELECT);
}

// NULL stands for no activation. False if the list is malformed.
bool activation_from_param(const Param *list, Activation *activation);
