// Moving the host's ops out of the middle of a cluster, with transfers in their place.
#pragma once

#include "passes/bridge/device/markers.h"

// One cluster, and the launch that runs its host's share.
typedef struct {
  Arena *arena;
  Op *cluster, *launch;
  Value *program_key;
  Value *ordinal;        // Of the device, if it differs by replica.
  int64_t fixed_ordinal; // Otherwise.
  bool is_mapped;        // Each core has a host's share of its own.
  int *channels;         // How many the cluster has used.
} HostSide;

static inline bool is_on_device(const HostSide *host, const Op *op) {
  return op_contains(host->cluster, op) && !runs_outside(op);
}
Op *build_host_receive(const HostSide *host, Builder *builder, Types types, const char *key);
// Moves the marked ops of a block of the cluster to the end of `target`, a block of the host.
void move_to_host(const HostSide *host, const Block *block, const Block *target);

// Makes each op that is marked to run once for each core work on one core's part of its values.
// Sets `is_mapped`. False after an error has been reported.
bool shard_mapped_ops(HostSide *host);
