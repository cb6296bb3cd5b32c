// Quantized ops, spelled out as `exec` arithmetic around ops that are not quantized.
#pragma once

#include "ir/ir.h"

// Gives every quantized tensor of the function the type of its stored integers, and rewrites the
// `tfl` and StableHLO ops on them. Reports a type that it cannot compute on.
bool expand_quantization(Op *func, Arena *arena);
