// Which device runs each core of each replica.
#pragma once

#include "base/error.h"
#include "dialects/tf/device_name.h"

typedef struct {
  DeviceName device, host;
  int64_t id; // In the mesh; -1 without a topology.
} TpuCore;

typedef struct {
  DeviceName compiler;
  int replicas, cores;
  TpuCore *places; // Replica by replica.
} TpuAssignment;

static inline TpuCore assigned_core(const TpuAssignment *assignment, int replica, int core) {
  return assignment->places[(replica * assignment->cores) + core];
}

// Reads the module's devices, and the `topology`, `device_assignment` and `num_cores_per_replica`
// of a cluster or a cluster_func. These two return false after they have reported an error.
bool tpu_assign(Arena *arena, const Op *cluster, TpuAssignment *assignment);
// The device that runs the host's share of a cluster's core; in a replicate, an alias.
bool cluster_host(Arena *arena, const Op *cluster, int core, Str *host);
// The number of replicas that run the op.
int replica_count(const Op *op);
