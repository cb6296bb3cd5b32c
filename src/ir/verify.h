// Checks ops against their declarations, and the IR's own invariants.
#pragma once

#include "ir/declaration.h"

// Verifies `op` and all that is nested in it. Reports what is wrong.
bool verify(Op *op);
// Whether the op's own operands, results and attributes are valid. Reports nothing.
bool op_is_valid(Op *op);
// Checks the limits of the target's kernels, from CHECK_RUNTIME up to `strictest`.
bool verify_limits(Op *op, CheckKind strictest);
// For checks in declarations: reports an op that does not lie directly in one of that kind.
bool verify_parent(const Op *op, OpId parent);
