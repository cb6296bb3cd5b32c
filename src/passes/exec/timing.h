// How long `exec` ops take, for the passes that overlap them.
#pragma once

#include "ir/ir.h"

// In nanoseconds. Less work than this is done before another thread has its data.
enum { WORTH_A_THREAD = 4000 };

// A rough time in nanoseconds, for all that is nested in the op. An open dimension counts as a
// typical one: the runtime will time the real thing.
int64_t estimated_time(const Op *op);
// Even with 1 for each open dimension, the op has work for all threads.
bool fills_the_threads(const Op *op);
