// The steps of trestle-virtual-devices. Each returns false after it has reported an error.
#pragma once

#include "passes/bridge/device/markers.h"
#include "wire/sharding.h"

// On a parallel_execute whose regions are the replicas of one computation.
#define REPLICAS_ATTR "replicas"
// Each region gets a thread.
enum { MAX_VIRTUAL_DEVICES = 256 };

// Gathers the ops that `_parallel_execution_ids` assigns to branches back into a parallel_execute.
bool regroup_branches(Arena *arena, Op *func);
// Replaces a replicate by a parallel_execute with a copy of its body for each replica.
bool unroll_replicate(Arena *arena, Op *replicate);
// Replaces each execution of a compiled program by a call of the program's own functions.
bool link_programs(Arena *arena, Op *module);
// Replaces a transfer or a collective by the runtime's. Leaves any other op as it is.
bool lower_traffic(Arena *arena, Op *op);

// Replaces a tf.TPUPartitionedInputV2 or a tf.TPUPartitionedOutputV2 by what joins or cuts tiles.
bool lower_partition(Arena *arena, Op *op);

// How the inputs and outputs of a program lie on the logical cores.
typedef struct {
  const Op *entry;
  int cores;
  Sharding *inputs, *outputs;
} Layout;
bool read_layout(Arena *arena, const Op *compile, const Op *entry, Layout *layout);
// Builds one core's part in a run of the program, from its shards to its shards.
Values run_on_core(Arena *arena, Builder *builder, const Layout *layout, int core, Values inputs);

void build_send(Builder *builder, Values values, Attr key);
Values build_receive(Builder *builder, Types types, Attr key);
Values build_plain_call(Builder *builder, const Op *callee, Values arguments, Types results);
