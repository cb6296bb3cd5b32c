// Constant folding on the runtime's own lowering and kernels.
#pragma once

#include "ir/handles.h"

// The Registry's `evaluate` hook. It refuses ops that have state, regions or random results.
bool exec_evaluate(Op *op, Attrs operands, int64_t max_bytes, Attr *results);
