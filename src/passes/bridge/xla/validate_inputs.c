// Checks that no entry function is called, or asks to be compiled as a whole.
#include "analysis/call_graph.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/xla/entries.h"
#include "rewrite/pass.h"

static bool run_xla_validate_inputs(PassRun *run) {
  CallGraph graph = call_graph_of(run->scratch, run->op);
  FOR_EACH(func, entry_functions(run->scratch, run->op)) {
    CallNodes callers = call_node(&graph, func)->callers;
    if (callers.count)
      return op_report(callers.items[0]->func, SEVERITY_ERROR,
                       "the XLA bridge expects no nested calls of entry functions as they prevent "
                       "graph traversal in some passes from working correctly");
    if (op_has_attr(func, COMPILE_DEVICE_ATTR))
      return op_report(func, SEVERITY_ERROR,
                       "the XLA bridge does not support top-level compilation marker");
  }
  return true;
}

const Pass xla_validate_inputs_pass = {
    .name = "tf-xla-validate-inputs",
    .summary = "Check that the XLA bridge can take the entry functions",
    .anchor = ON_MODULES,
    .run = run_xla_validate_inputs,
};
