// Wraps the body of a function in a graph of one island.
//
//   %r = "tf.Abs"(%x)    =>    %r = tf_executor.graph {
//                                %a, %done = tf_executor.island wraps "tf.Abs"(%x)
//                                tf_executor.fetch %a
//                              }
#include "dialects/func/func.h"
#include "dialects/tf_executor/tf_executor.h"
#include "rewrite/pass.h"

static bool run_functional_to_executor(PassRun *run) {
  Op *terminator = func_return(run->op);
  if (!terminator || func_graph(run->op)) return true;
  Block *body = func_body(run->op);
  Types types = types_of(run->scratch, terminator->operands);
  Builder builder = builder_at_start(body, run->op->loc);
  Op *graph = build_graph(&builder, types);

  builder = builder_at_end(op_body(graph, 0), run->op->loc);
  Op *island = build_island(&builder, types, NO_VALUES);
  // With no result to fetch, the control keeps the island alive.
  Values fetches = types.count ? node_outputs(island) : island->results;
  build_op(&builder, OP_TF_EXECUTOR_fetch, fetches, NO_TYPES, NO_ATTRS);

  builder = builder_at_end(op_body(island, 0), run->op->loc);
  block_splice(builder.block, NULL, graph->next, terminator);
  build_op(&builder, OP_TF_EXECUTOR_yield, terminator->operands, NO_TYPES, NO_ATTRS);
  op_set_operands(terminator, graph->results);
  return true;
}

const Pass functional_to_executor_pass = {
    .name = "tf-functional-to-executor-conversion",
    .summary = "Wrap each function's body in a graph of one island",
    .anchor = ON_FUNCTIONS,
    .run = run_functional_to_executor,
};
