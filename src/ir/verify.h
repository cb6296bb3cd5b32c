// Checks ops against their declarations, and the IR's own invariants.
#pragma once

#include "ir/handles.h"

// Verifies `op` and all that is nested in it. Reports what is wrong.
bool verify(Op *op);
// Whether the op's own operands, results and attributes are valid. Reports nothing.
bool op_is_valid(Op *op);
// Runs the op's checks that are marked as limits of the target's kernels.
bool verify_runtime_limits(Op *op);
// For checks in declarations: reports an op that does not lie directly in one of that kind.
bool verify_parent(const Op *op, OpId parent);
