// The attributes of the ops in fused.ops, to and from what the kernels take.
#pragma once

#include "dialects/exec/exec.h"
#include "kernels/chain.h"

Attr activation_attr(Context *context, Activation activation);
// NULL stands for no activation. False if the attribute is malformed.
bool activation_read(Attr attr, Activation *activation);

Attr chain_steps_attr(Context *context, Arena *scratch, const ChainF32 *chain);
// For a chain whose `input_count` is set. False if the attribute is malformed.
bool chain_steps_read(Attr attr, ChainF32 *chain);
