// Replicas that are spread over the ranks of an MPI job.
//
// Every rank runs the whole of the host's program, but only a run of the replicas. The ranks meet
// in rounds, in which each says where it is, so that all learn at once of a failure or a mismatch.
#pragma once

#include "runtime/devices/rendezvous.h"

int rank_of_replica(int64_t replica, int count);
bool rank_runs_replica(int replica, int count);

// These set `all` to the tensors of every rank, in order. Their data is in `arena`.

// The round of a collective. `own` has a list of `own_count` tensors for each rank, and one list
// may serve several.
bool ranks_exchange(Arena *arena, const Tensor *const *own, int own_count, Tensor *all, int count,
                    Error *error);
// The last round, once this rank's replicas have ended: with `failure`, unless that is NULL.
bool ranks_finish(Arena *arena, const Error *failure, bool has_replicas, const Tensor *own,
                  int own_count, Tensor *all, int count, Error *error);
// After that, gives every rank what replicas have written to variables. Where several ranks have
// written one, the lowest counts.
bool ranks_share_variables(Arena *arena, const State *state, Error *error);
