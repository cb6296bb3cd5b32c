// Convolutions that feed one another, run a band of rows at a time so that the images between them
// never leave the cache.
#pragma once

#include "kernels/conv.h"

enum { STACK_MAX_CONVS = 6 };

// Only the first convolution has an input, and only the last an output or a residual. None is
// transposed.
typedef struct {
  int count;
  ConvF32 convs[STACK_MAX_CONVS];
} StackF32;

size_t stack_f32_scratch(const Cpu *cpu, const StackF32 *stack);
void stack_f32(const Cpu *cpu, const StackF32 *stack, void *scratch);
