// Which functions of a module refer to which. It is a snapshot: later changes do not show in it.
#pragma once

#include "ir/ir.h"

typedef struct CallNode CallNode;
typedef Vec(CallNode *) CallNodes;

struct CallNode {
  Op *func;
  SymbolUses uses;   // Every reference to it, from any kind of op.
  CallNodes callers; // The functions that hold them, once for each.
  CallNodes callees; // Once for each reference that it holds.
  int position;      // In `nodes`.
  bool is_recursive; // It is on a cycle of calls, or called from one.
};

typedef struct {
  CallNodes nodes; // Callers come before their callees; the recursive ones are last.
  PtrMap by_func;
} CallGraph;

CallGraph call_graph_of(Arena *arena, Op *module);
// NULL for an op that was no function of the module.
static inline CallNode *call_node(const CallGraph *graph, const Op *func) {
  return func ? map_get(&graph->by_func, func) : NULL;
}
