// Working with the ops that place computations on devices.
#pragma once

#include "dialects/tf_device/ids.h"
#include "ir/ir.h"

// A replicate's block arguments are its replicated ones, then its packed ones.
int replicate_replicated_arg_count(const Op *replicate);
// The operands behind a block argument: one for each replica, or the one that is packed.
Values replicate_arg_operands(const Op *replicate, int arg);

// The values that a block's terminator hands out.
static inline Values block_yields(const Block *block) { return block->last->operands; }
// A builder for the place before a block's terminator.
static inline Builder builder_before_end(const Block *block) { return builder_before(block->last); }

// These make ops with no results, whose blocks hold just a `tf_device.return`.
Op *build_launch(Builder *builder, Str device);
Op *build_cluster(Builder *builder);
Op *build_parallel_execute(Builder *builder, int regions);
Op *build_replicate(Builder *builder, int64_t replicas);

// Makes a launch, a cluster or a replicate return one more value. Gives the new result; for a
// replicate that of the first replica, which the others follow.
Value *device_op_yield(Op *op, Value *value);
// The same for one region of a parallel_execute.
Value *parallel_execute_yield(Op *op, int region, Value *value);
// The results that come from one region.
Values parallel_execute_results(const Op *op, int region);
// The result of a parallel_execute that is a value's only use, or else the value itself.
Value *parallel_result_of(Value *value);
// The parallel_execute that the op stands in directly, or else the op itself.
static inline Op *parallel_or_self(Op *op) {
  return op_is(op_parent(op), OP_TF_DEVICE_parallel_execute) ? op_parent(op) : op;
}
// Drops the results of a launch or a cluster that its body does not return.
void device_op_drop_surplus_results(Arena *scratch, Op *op);
// Drops the results of a launch or a cluster that are values from outside it.
void device_op_drop_forwarded_results(Arena *scratch, Op *op);

// A new block argument for one value of each replica, or for a single packed value.
Value *replicate_add_arg(Op *replicate, Values inputs, Type type);
// What a block argument is for one replica.
Value *replicate_arg_operand(const Op *replicate, int arg, int replica);
// The replicate whose block argument the value is, or NULL.
Op *replicate_of_arg(const Value *value);

// Moves ops of one block to the end of a launch or a cluster, and routes the uses that they have
// outside it through new results.
void device_op_adopt(Arena *scratch, Op *op, Ops ops);
// Puts the op into a launch of its own, which returns all its results.
Op *launch_wrap(Op *op, Str device);
// The one op in a launch that returns just that op's results. NULL for any other op.
Op *launch_wrapped_op(const Op *op);
// Replaces a launch or a cluster by its ops.
void device_op_dissolve(Op *op);
