// What the passes that merge and split islands share.
#pragma once

#include "dialects/tf_executor/tf_executor.h"

// On a graph that has no control edges yet: all its nodes run, in the order in which they stand.
#define IN_ORDER_ATTR "_runs_in_order"

// The one op that an island wraps, or else the node itself.
static inline Op *unwrapped(Op *node) {
  return island_wrapped_op(node) ? island_wrapped_op(node) : node;
}
// An island with a tf.NoOp, which is done when all of `controls` are.
Op *build_barrier(Builder *builder, Values controls);
// Gives an island that only yields the op that a GraphDef needs: tf.NoOp or an identity.
void island_fill_if_empty(Arena *scratch, Op *island);
// Replaces islands of one graph, given in an order that has definitions first, by one that stands
// before `anchor`. It yields the values that are used outside.
Op *islands_merge(Arena *scratch, Ops islands, Op *anchor);
// Gives each op of the island one of its own, with no control edges among them.
void island_split(Arena *scratch, Op *island);
// Reports a function that is not one graph whose islands each hold one op.
bool check_island_per_op(const Op *func);
