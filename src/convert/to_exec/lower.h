// Lowering to the `exec` dialect.
#pragma once

#include "ir/handles.h"

// Rewrites each op of the block, and of the regions in it, until only `exec` ops are left. An op
// that no pattern takes stays as it is, for `program_prepare` to report.
void lower_to_exec(Block *block, Arena *arena);
// The same for one op.
void lower_op_to_exec(Op *op, Arena *arena);
// Applies just one pattern, which may build further ops of the same dialect. False if none fits.
bool lower_one_step(Op *op, Arena *scratch);
// Whether some pattern starts from ops of that kind.
bool has_lowering(OpId id);
