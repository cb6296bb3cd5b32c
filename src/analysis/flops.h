// The work in convolutions and matrix products, which is nearly all the work of most models.
#pragma once

#include "ir/handles.h"

// Two for each multiply-add of a tf, tfl or StableHLO op. A dimension that is open counts as 1, and
// any other kind of op, or one with an unranked operand, as 0.
double op_flops(const Op *op);
// Those of the function's ops, and of the functions that they refer to, once for each reference.
// A loop, or a cycle of calls, counts once.
double func_flops(Op *func);
