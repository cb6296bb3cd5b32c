// The little of MPI that replicas need. Open MPI's library is loaded when it is first asked for.
#pragma once

#include "base/error.h"

// Joins the other processes of the job, once. The rest may be used after it has succeeded.
bool mpi_start(Error *error);
// 0 and 1 before the start.
int mpi_rank(void);
int mpi_size(void);
// Every rank calls it, from one thread at a time. Sets what each rank has given, in `arena`.
bool mpi_all_gather(Arena *arena, Str own, Str *all, Error *error);
