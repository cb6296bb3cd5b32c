// What the passes that overlap a loop's iterations share.
#pragma once

#include "analysis/side_effects.h"
#include "passes/mlrt/mlrt.h"

typedef struct {
  Op *op, *cond, *body;
  Values args, next; // The body's arguments, and what it returns for each.
} Loop;

// False unless the op is a tf.While whose functions each have one block that fits it.
bool loop_of(Op *op, Loop *loop);
static inline bool is_invariant(const Loop *loop, int index) {
  return tf_skip_identities(loop->next.items[index]) == loop->args.items[index];
}
bool may_write(const SideEffects *effects, const Op *op);
// Whether no iteration changes state that another sees. A TensorArray may be written, as its flow
// keeps the order.
bool iterations_may_overlap(const SideEffects *effects, const Loop *loop);
