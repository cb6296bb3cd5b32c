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
// Replaces each execution of a compiled program by a call of the program's own functions. These are
// made for a PJRT plugin if `pjrt_devices` is not 0.
bool link_programs(Arena *arena, Op *module, int64_t pjrt_devices);
// Replaces the ops that run once for each core by a copy for each.
bool expand_manual_sharding(Arena *arena, Op *module);
// Gives the host's side of such ops, in a parallel_execute, the keys of those copies.
void number_mapped_transfers(Arena *arena, Op *parallel);

// Moves the nodes that enqueue batches for TPU embeddings before those that run programs.
void enqueue_first(Arena *arena, Op *module);
// Replaces the ops of TPU embeddings by lookups and updates of variables.
bool lower_embeddings(Arena *arena, Op *module);

// These two leave any other op as it is.
// Replaces an op that only a TPU or its host has by ordinary ones.
bool lower_device_op(Arena *arena, Op *op);
// Replaces a transfer or a collective by the runtime's.
bool lower_traffic(Arena *arena, Op *op);
// Reduces the first axis of `stack` as the collective does its group.
Value *reduce_rows(Builder *builder, const Op *collective, Value *stack, Type type);

// Replaces a tf.TPUPartitionedInputV2 or a tf.TPUPartitionedOutputV2 by what joins or cuts tiles.
bool lower_partition(Arena *arena, Op *op);

// How the inputs and outputs of a program lie on the logical cores.
typedef struct {
  const Op *entry;
  int cores;
  Sharding *inputs, *outputs;
  int64_t replicas;
} Layout;
bool read_layout(Arena *arena, const Op *compile, const Op *entry, Layout *layout);
// Builds one core's part in a run of the program, from its shards to its shards.
Values run_on_core(Arena *arena, Builder *builder, const Layout *layout, int core, Values inputs);

// Turns the arithmetic of the program whose entry that is into `exec.offload`s.
bool form_pjrt_programs(Arena *arena, Op *entry, const Layout *layout, int64_t devices);
// `run_on_core`, for a program that this has made one partitioned `offload`.
Values run_partition(Arena *arena, Builder *builder, const Layout *layout, int core, Values inputs,
                     const Op *offload);

void build_send(Builder *builder, Values values, Attr key);
Values build_receive(Builder *builder, Types types, Attr key);
Values build_plain_call(Builder *builder, const Op *callee, Values arguments, Types results);
