// Replaces each graph by the ops of its islands, in their order.
//
//   %r = tf_executor.graph {
//     %a, %done = tf_executor.island wraps "tf.Abs"(%x)    =>    %r = "tf.Abs"(%x)
//     tf_executor.fetch %a
//   }
#include "dialects/tf_executor/tf_executor.h"
#include "rewrite/pass.h"

static bool run_executor_to_functional(PassRun *run) {
  FOR_EACH(graph, ops_of_kind(run->scratch, run->op, OP_TF_EXECUTOR_graph)) {
    FOR_OPS(node, op_body(graph, 0)) {
      if (node->id != OP_TF_EXECUTOR_island && node != graph_fetch(graph))
        return op_error(node, "is not supported for lifting out of tf_executor.graph, expected "
                              "tf_executor.island");
    }
    graph_dissolve(graph);
  }
  return true;
}

const Pass executor_to_functional_pass = {
    .name = "tf-executor-to-functional-conversion",
    .summary = "Replace graphs by the ops of their islands",
    .anchor = ON_FUNCTIONS,
    .run = run_executor_to_functional,
};
