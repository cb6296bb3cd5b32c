// The little of MPI that replicas need. Open MPI's library is loaded when it is first asked for.
#pragma once

#include "base/error.h"

// Joins the other processes of the job, once. The rest may be used after it has succeeded.
bool mpi_start(Error *error);
// 0 and 1 before the start.
int mpi_rank(void);
int mpi_size(void);
// Every rank calls one of these two, from one thread at a time. `sent` has a message of any size
// for each rank, and `received` gets one from each, in `arena`. A rank's message to itself is not
// copied.
bool mpi_exchange(Arena *arena, const Str *sent, Str *received, Error *error);
// With one message for all.
bool mpi_all_gather(Arena *arena, Str own, Str *all, Error *error);
