// Outputs that the caller keeps. Their storage leaves the runner's pool and the model's budget, and
// comes back to both if it is freed while the runner lasts.
#pragma once

#include <trestle/trestle.h>

#include "base/tensor.h"

// Where kept outputs, from any thread, leave their storage for the runner's next call.
typedef struct Returns Returns;

// For a runner in `arena` whose calls have at most `count` outputs.
Returns *returns_create(Arena *arena, int count);
// At the start of a call.
void returns_collect(trestle_runner *runner);

// These two are as in <trestle/trestle.h>. If `widens`, an output of bfloat16 becomes float32.
trestle_status output_keep(trestle_runner *runner, int index, bool widens, trestle_tensor **kept);
void output_free(trestle_tensor *kept);
// Within a job: a copy of any tensor, as such an output.
trestle_tensor *output_copy(trestle_runner *runner, const Tensor *tensor, bool widens);
