// Gives each op of a graph's only island an island of its own, with no control edges:
// tf-executor-update-control-dependencies adds them.
//
//   tf_executor.island {
//     %0 = "tf.Abs"(%x)          %0, %c = tf_executor.island wraps "tf.Abs"(%x)
//     %1 = "tf.Neg"(%0)    =>    %1, %d = tf_executor.island wraps "tf.Neg"(%0)
#include "dialects/func/func.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

static bool run_split_into_island_per_op(PassRun *run) {
  if (!func_body(run->op)) return true;
  Op *graph = func_graph(run->op);
  if (!graph)
    return op_report(run->op, SEVERITY_ERROR, "expected function to contain only a graph_op");
  Op *island = op_body(graph, 0)->first, *fetch = graph_fetch(graph);
  if (island->id != OP_TF_EXECUTOR_island || island->next != fetch)
    return op_report(graph, SEVERITY_ERROR,
                     "expected graph op to contain only a single island_op and a single fetch_op");
  op_set_operands(fetch, node_data_operands(fetch));
  island_split(run->scratch, island);
  if (option_flag(run, "mark")) op_set_attr(graph, IN_ORDER_ATTR, attr_unit(run->context));
  return true;
}

const Pass split_into_island_per_op_pass = {
    .name = "tf-executor-split-into-island-per-op",
    .summary = "Give each op an island, without control edges",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"mark", OPTION_FLAG, NULL,
         "Keep the graph from pruning, and so fit to run, until it has control edges", NULL}),
    .run = run_split_into_island_per_op,
};
