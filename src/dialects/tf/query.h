// Questions about `tf` ops.
#pragma once

#include "ir/op.h"

// The `device` attribute; empty if there is none.
static inline Str tf_device(const Op *op) { return op_string(op, "device"); }

// The value that reaches `value` through any tf.Identity and tf.IdentityN ops.
Value *tf_skip_identities(Value *value);

// Whether it is tf.PartitionedCall, tf.StatefulPartitionedCall, tf.TPUPartitionedCall or
// tf.LegacyCall. They name their callee in `f`.
bool tf_is_call(const Op *op);
// The functions that run in the op's place: the callee of a tf or func call, the branches of tf.If
// and tf.Case in order, or the condition and the body of tf.While. Empty for any other op.
Ops tf_callees(Arena *arena, const Op *op);
// The attributes that name them.
Attrs tf_callee_refs(Arena *arena, const Op *op);
// The operands that become those functions' arguments: all but a branch selector or a TPU ordinal.
Values tf_call_arguments(const Op *op);

// Unlike `op_is_pure`, these two trust the `is_stateless` attribute of control flow.
bool tf_may_have_effects(const Op *op);
// Whether two copies of the op would do what one does. A random op's would not.
bool tf_can_duplicate(const Op *op);

// For each of two shapes, the axes of their broadcast that its gradient is summed over. False if
// they cannot be broadcast.
bool tf_broadcast_gradient_axes(Arena *arena, const Ints shapes[2], Ints axes[2]);

// Whether `value` may take the place of `result`: it has the same type, or a compatible one and
// only `tf` ops would see the difference.
bool tf_can_stand_in(const Value *value, const Value *result);
// Whether `user` broadcasts its operands, and would give the same static shape if operand `index`
// were of the smaller `type`.
bool tf_broadcasts_operand(const Op *user, int index, Type type);

// Whether a gather or a scatter skips an index that is out of range, and does not fail.
static inline bool tf_ignores_bad_indices(const Op *op) {
  return str_is(op_string(op, "bad_indices_policy"), "IGNORE");
}

// The string in which an op says how its result is sharded, or NULL. Accepts NULL.
Attr tf_declared_sharding(const Op *op);
// Whether the replicas of a TPU computation exchange values in it.
bool tf_is_collective(const Op *op);
