// Finds the conditionals and loops that TF1's Switch, Merge, Enter and Exit nodes stand for.
#pragma once

#include "ir/ir.h"

typedef struct Item Item;
typedef Vec(Item *) Items;

// A branch of a conditional (0 for false), or a loop's condition (0) or body (1). The graph itself
// is the scope without a construct.
typedef struct {
  Item *construct;
  int side;
} Scope;

typedef struct {
  Op *merge;
  Scope first; // The branch that its first input comes from.
} BranchResult;
typedef Vec(BranchResult) BranchResults;

// A node, or a conditional or a loop as a whole.
struct Item {
  Op *node; // NULL for a construct.
  Scope scope;
  Items needs; // The items of its scope that it comes after.

  bool takes_first; // A Merge whose inputs are all alive at once, and so may hand on any.

  bool is_loop;
  int depth;             // How many constructs it lies in, itself included.
  Value *predicate;      // Of a conditional.
  BranchResults results; // Likewise.
  Op *loop_cond;
  Ops variables; // A loop's Merge nodes.
  Items sides[2];

  Item *same_as; // A construct that turned out to be part of another.
  bool is_started, is_done;
};

// Gives the items of the graph's own scope. Reports a graph whose nodes are not nested as
// tf.cond and tf.while_loop nest them.
bool find_frames(Arena *arena, Op *graph, Items *items);
// Whether it is one of the Switch nodes that end a loop.
bool switches_on_loop_cond(const Op *node);
// For a loop's Merge: its first value, and the NextIteration.Sink that gives the others.
Value *loop_variable_start(const Op *merge);
Op *loop_variable_sink(const Op *merge);
