// The ops whose functions overlap on the threads of the pool (docs/streams.md).
#pragma once

#include "runtime/code.h"

extern const Kernel stream_kernels[], pipeline_kernels[];

// The functions of an `exec.pipeline`.
enum { STAGE_CONDITION, STAGE_LEAD, STAGE_WORK, STAGE_TAIL, STAGE_COUNT };
// The slots in which it keeps the iterations that are under way.
enum { PIPELINE_WINDOWS = 3 };

// Whether the functions of an `exec.pipeline` fit the op and one another.
bool pipeline_fits(const Op *op, const Instruction *instruction);
