// The attributes that exec-find-independent-rows gives a function.
#pragma once

#define INDEPENDENT_ROWS "exec.independent_rows"
// The first op that it cannot follow, if its arguments have a batch.
#define MIXES_ROWS "exec.mixes_rows"
