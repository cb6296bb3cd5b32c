// The attributes by which a graph asks for compilation, and by which the bridge's passes talk.
#pragma once

#include "dialects/tf/tf.h"
#include "dialects/tf_device/tf_device.h"

// The cluster that an op belongs to, and the kind of device that it is compiled for.
#define REPLICATION_ATTR "_replication_info"
#define COMPILE_DEVICE_ATTR "_xla_compile_device_type"
// The older spellings, which GraphDefs have.
#define TPU_REPLICATE_ATTR "_tpu_replicate"
#define MUST_COMPILE_ATTR "_XlaMustCompile"
// The `xla.compile` that an op belongs to.
#define COMPILE_ID_ATTR "_xla_compile_id"
// An op in a cluster that runs on the host.
#define OUTSIDE_ATTR "_xla_outside_compilation"
// Such an op that runs once for each core, on that core's part of its operands.
#define MAP_OUTSIDE_ATTR "_xla_map_outside_compilation"
// On a replicate: the block arguments that hold equal values in all replicas.
#define MIRRORED_ATTR "_mirrored_variable_indices"
// On the ops that hand the weights to the first replica alone.
#define BROADCAST_MARKER_ATTR "_ici_weight_distribution_mlir_bridge_marker"
#define REPLICA_ID_ATTR "_xla_replica_id"
#define OUTLINED_NAME_ATTR "_cluster_outlined_function_name"
// On a function that is bridged only when a tf.TPUPartitionedCall runs it.
#define DEFERRED_ATTR "_skip_island_outlining"
// On an argument of a function.
#define ARG_DEVICE_ATTR "tf.device"
#define SAME_DATA_ATTR "mhlo.is_same_data_across_replicas"
#define ALIASING_ATTR "tf.aliasing_output"

// Reports an op whose replication and compilation attributes do not fit together.
bool check_compile_markers(const Op *op);
static inline bool require_attr(const Op *op, const char *name, AttrKind kind) {
  return attr_is(op_attr(op, name), kind) || op_error(op, "requires attribute '%s'", name);
}
// Whether the op, or one around it, is marked to run on the host.
bool runs_outside(const Op *op);
// The names that a replicate's `devices` resolve for each replica.
Str core_alias(Context *context, int64_t core);
Str host_alias(Context *context, int64_t core);
// "/device:TPU_REPLICATED_CORE:1" places an op on a core of whichever replica runs it.
bool is_replicated_core(Str device);
bool is_embedding_enqueue(const Op *op);

static inline void set_device(Op *op, Str device) {
  op_set_attr(op, "device", attr_str(op->context, device));
}
static inline bool is_tf_op(const Op *op) { return op_in_dialect(op, "tf"); }
// The `tf.device` of a function's argument; empty for any other value.
Str argument_device(const Value *value);

// The mark means nothing on a terminator, which cannot move.
static inline bool is_marked_outside(const Op *op) {
  return op_has_attr(op, OUTSIDE_ATTR) && !op_has_trait(op, TRAIT_TERMINATOR);
}
