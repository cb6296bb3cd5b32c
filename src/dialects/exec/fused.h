// The attributes of the ops in fused.ops, and what those ops can absorb.
#pragma once

#include "dialects/exec/exec.h"
#include "kernels/chain.h"

Attr activation_attr(Context *context, Activation activation);
// NULL stands for no activation. False if the attribute is malformed.
bool activation_read(Attr attr, Activation *activation);

Attr chain_steps_attr(Context *context, Arena *scratch, const ChainF32 *chain);
// For a chain whose `input_count` is set. False if the attribute is malformed.
bool chain_steps_read(Attr attr, ChainF32 *chain);

// Whether a layer with such a result can add the residual: their shapes are the same, and only the
// first axis may be unknown, and so turn out to be broadcast.
bool can_be_residual(Type residual, Type result);
// For the [4, 2] amounts of a pad.
bool pads_only_height_and_width(Ints amounts);
