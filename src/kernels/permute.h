// Transposition of arrays whose elements take 4 bytes.
#pragma once

#include "base/tensor.h"
#include "kernels/cpu.h"

// Axis `i` of the output is axis `permutation[i]` of the input, whose shape is given.
void permute_32(const Cpu *cpu, const Shape *shape, const int64_t *permutation, const void *input,
                void *output);
