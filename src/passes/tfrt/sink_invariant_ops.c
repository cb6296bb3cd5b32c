// Copies constants and named handles into the functions that they are passed to, where they can be
// folded or hoisted. The arguments stay.
#include "analysis/call_graph.h"
#include "passes/tf/control_flow/editing.h"
#include "passes/tfrt/tfrt.h"

static bool passes_arguments(const Op *op) {
  return op->id == OP_TF_BatchFunction || op->id == OP_TF_If || op->id == OP_TF_Case ||
         op->id == OP_TF_PartitionedCall || op->id == OP_TF_StatefulPartitionedCall;
}

// The one op that runs the function, or NULL.
static Op *sole_caller(const CallNode *node) {
  Op *caller = node->uses.count ? node->uses.items[0].user : NULL;
  FOR_EACH(use, node->uses)
    if (use.user != caller) return NULL;
  return caller && passes_arguments(caller) && !symbol_is_public(node->func) ? caller : NULL;
}

static bool run_sink_invariant_ops(PassRun *run) {
  PtrMap origins = {.arena = run->scratch}; // From an argument to the op that gives its value.
  FOR_EACH(node, call_graph_of(run->scratch, run->op).nodes) {
    const Op *caller = sole_caller(node);
    Block *body = func_body(node->func);
    if (!caller || !body || caller->operands.count != first_argument(caller) + body->args.count)
      continue;
    Builder builder = builder_at_start(body, node->func->loc);
    // A batch joins these with those of other calls.
    int batched = caller->id == OP_TF_BatchFunction ? op_group(caller, "in_tensors").count : 0;
    FOR_EACH(arg, body->args) {
      const Value *passed = op_operand(caller, first_argument(caller) + arg->index);
      const Op *origin = passed->op ? passed->op : map_get(&origins, passed);
      if (!origin ||
          !(names_a_resource(origin) || (origin->id == OP_TF_Const && arg->index >= batched)))
        continue;
      map_put(&origins, arg, origin);
      bool is_needed = false;
      FOR_USES(use, arg) is_needed |= !passes_arguments(use->op);
      if (is_needed)
        replace_uses_retyped(arg, op_result(builder_insert(&builder, op_clone(origin, NULL)), 0),
                             OP_TF_Cast);
    }
  }
  return true;
}

const Pass sink_invariant_ops_pass = {
    .name = "tfrt-sink-in-invariant-ops",
    .summary = "Copy constants and named handles into the functions that use them",
    .anchor = ON_MODULES,
    .run = run_sink_invariant_ops,
};
