// Divides the ops of a function into streams that can run side by side.
//
// Each op hangs from the producer at the end of its costliest path from the entry, which makes a
// tree. A stream is a path down that tree, along with the branches that are too cheap to start.
#pragma once

#include "ir/ir.h"

typedef struct Stream Stream;
typedef Vec(Stream *) Streams;

struct Stream {
  int number;
  Ops ops;          // In the block's order.
  Stream *parent;   // The stream that starts it. NULL for the one that holds the terminator.
  Op *started_by;   // It starts once this op of its parent has run. NULL for the function's entry.
  Streams children; // In the order in which they start.
};

typedef struct {
  Streams streams; // By number. The first holds the terminator.
  PtrMap of_op;
} StreamPlan;

// TensorFlow's estimate. The default is the size of a tensor whose rank is unknown.
int64_t op_cost(const Op *op, int64_t default_cost);
int64_t default_op_cost(const Block *block);
// Ops that cost nothing belong to no stream: each has its own copy.
bool is_copied_into_streams(const Op *op);
// A stream that is started costs at least `threshold`. `costs` has a number for each op that costs
// anything; if it is NULL, they are TensorFlow's.
StreamPlan plan_streams(Arena *arena, const Block *block, const PtrMap *costs, int64_t threshold);
