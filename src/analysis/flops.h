// The work in convolutions and matrix products, which is nearly all the work of most models.
#pragma once

#include "ir/handles.h"

// Two for each multiply-add of a tf or tfl op. A dimension that is open counts as 1, and any other
// kind of op, or one with an unranked operand, as 0.
double op_flops(const Op *op);
