// Putting a new cluster into a replicate.
#pragma once

#include "ir/ir.h"

// Far beyond any machine; it keeps the products of the two counts small.
enum { MAX_REPLICAS = 1 << 16, MAX_CORES_PER_REPLICA = 1 << 12 };

// The tf.TPUReplicatedInput ops that the cluster uses become the replicate's arguments, and the
// tf.TPUReplicatedOutput ops its results. One replica needs no replicate.
bool replicate_cluster(Arena *arena, Op *cluster, int64_t replicas);
// The attribute `num_cores_per_replica`, which is 1 where absent.
int64_t cores_per_replica(const Op *cluster);
// Reports an op whose `num_cores_per_replica` is below 1 or above the limit.
bool check_cores_per_replica(const Op *cluster);
