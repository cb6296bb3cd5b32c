// Copies functions until each has at most one use, so that each can be specialised for it.
//
//   call @g()          call @g()
//   call @g()    =>    call @g_0()
#include "analysis/call_graph.h"
#include "passes/tf/control_flow/editing.h"

static bool guarantee_one_use(PassRun *run) {
  Arena *arena = run->scratch;
  FOR_EACH(node, call_graph_of(arena, run->op).nodes) {
    if (node->is_recursive)
      return op_report(run->op, SEVERITY_ERROR,
                       "a recursive call graph cannot be transformed to one use for all functions");
  }
  Functions functions = functions_of(arena, run->op);
  PtrMap taken = {.arena = arena};
  // The copies join the end of the list, and so get their turn.
  for (Op *holder = op_body(run->op, 0)->first; holder; holder = holder->next) {
    if (holder->id != OP_FUNC_func) continue;
    FOR_EACH(use, symbol_uses_within(arena, holder)) {
      Op *callee = symbol_lookup(use.user, use.ref);
      if (!op_is(callee, OP_FUNC_func) || op_parent(callee) != run->op || !func_body(callee) ||
          map_add(&taken, callee))
        continue;
      Op *copy = copy_function(&functions, callee, "");
      if (!copy) return false;
      map_add(&taken, copy);
      redirect_reference(&functions, use.user, callee, copy);
    }
  }
  return true;
}

const Pass tf_guarantee_all_funcs_one_use_pass = {
    .name = "tf-guarantee-all-funcs-one-use",
    .summary = "Copy functions until each has at most one use",
    .anchor = ON_MODULES,
    .run = guarantee_one_use,
};
