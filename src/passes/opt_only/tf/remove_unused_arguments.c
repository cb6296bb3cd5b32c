// Removes the arguments that a private function ignores, and the results that only hand an argument
// back. Functions that anything but a call refers to stay as they are.
//
//   func private @f(%a, %b) { return %b }          func private @f() { return }
//   %0 = call @f(%x, %y)                     =>    call @f()    // %y takes the place of %0.
#include "analysis/call_graph.h"
#include "passes/tf/control_flow/editing.h"

static bool is_only_called(const CallNode *node) {
  Type type = func_type(node->func);
  FOR_EACH(use, node->uses) {
    Op *call = use.user;
    if ((!tf_is_call(call) && call->id != OP_FUNC_call) ||
        tf_call_arguments(call).count != type->inputs.count ||
        call->results.count != type->results.count)
      return false;
  }
  return !symbol_is_public(node->func) && func_body(node->func);
}

// The argument that every return gives as that result, or NULL.
static Value *returned_arg(const Op *func, int result) {
  Value *arg = NULL;
  FOR_BLOCKS(block, op_region(func, 0)) {
    if (!op_is(block->last, OP_FUNC_return)) continue;
    Value *returned = op_operand(block->last, result);
    if (returned->block != func_body(func) || (arg && arg != returned)) return NULL;
    arg = returned;
  }
  return arg;
}

static void remove_results(Arena *arena, const CallNode *node) {
  int count = func_type(node->func)->results.count;
  bool *erase = NEW_ARRAY(arena, bool, count);
  for (int i = 0; i < count; i++) {
    Value *arg = returned_arg(node->func, i);
    if (!arg) continue;
    erase[i] = true;
    FOR_EACH(use, node->uses) {
      replace_uses_retyped(op_result(use.user, i), op_operand(use.user, arg->index), OP_TF_Cast);
      op_set_attr(use.user, "res_attrs", NULL);
    }
  }
  func_erase_results(node->func, erase);
  FOR_EACH(use, node->uses) op_erase_results(use.user, erase);
}

static void remove_arguments(Arena *arena, const CallNode *node) {
  Values args = func_body(node->func)->args;
  bool *erase = NEW_ARRAY(arena, bool, args.count), any = false;
  FOR_EACH(arg, args) any |= erase[arg->index] = !arg->uses;
  if (!any) return;
  FOR_EACH(use, node->uses) {
    erase_call_arguments(arena, use.user, erase);
    op_set_attr(use.user, "arg_attrs", NULL);
  }
  func_erase_args(node->func, erase);
}

static bool remove_unused_arguments(PassRun *run) {
  CallNodes nodes = call_graph_of(run->scratch, run->op).nodes;
  while (nodes.count) {
    const CallNode *node = vec_pop(&nodes);
    if (!is_only_called(node)) continue;
    remove_results(run->scratch, node);
    remove_arguments(run->scratch, node);
  }
  return true;
}

const Pass tf_remove_unused_arguments_pass = {
    .name = "tf-remove-unused-arguments",
    .summary = "Remove the unused arguments and passed-through results of private functions",
    .anchor = ON_MODULES,
    .run = remove_unused_arguments,
};
