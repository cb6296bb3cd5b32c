// The tf.BatchFunction ops that share a name share a queue, and so must share their function too.
#include "passes/tfrt/tfrt.h"
#include "text/text.h"

// The function's text, less its name.
static Str text_of(Arena *arena, const Op *func) {
  Op *copy = op_clone(func, NULL);
  op_set_attr(copy, "sym_name", attr_string(func->context, "batched"));
  op_set_attr(copy, "tf._original_func_name", NULL);
  Buffer text = {.arena = arena};
  text_print(&text, copy, (PrintOptions){.generic = true});
  op_erase(copy);
  return buffer_str(&text);
}

static bool run_deduplicate_batch_functions(PassRun *run) {
  Arena *arena = run->scratch;
  PtrMap by_name = {.arena = arena}, used = {.arena = arena};
  Ops replaced = {0};
  FOR_EACH(op, ops_of_kind(arena, run->op, OP_TF_BatchFunction)) {
    Op *func = op_callee(op, "f");
    if (!func || !op_string(op, "shared_name").size) continue;
    const Op *first = map_get(&by_name, op_attr(op, "shared_name"));
    if (!first) map_put(&by_name, op_attr(op, "shared_name"), func);
    if (!first || first == func) continue;
    if (!str_equal(text_of(arena, first), text_of(arena, func)))
      return op_report(func, SEVERITY_ERROR,
                       "func_ops for BatchFunctionOp with the same shared name are different");
    op_set_attr(op, "f", symbol_ref(first));
    vec_push(arena, &replaced, func);
  }
  FOR_EACH(use, symbol_uses_within(arena, run->op)) map_add(&used, use.ref);
  FOR_EACH(func, replaced)
    if (!func->erased && !symbol_is_public(func) && !map_has(&used, symbol_ref(func)))
      op_erase(func);
  return true;
}

const Pass deduplicate_batch_functions_pass = {
    .name = "tfrt-deduplicate-functions-invoked-by-batch-function",
    .summary = "Give the tf.BatchFunction ops of one shared name one function",
    .anchor = ON_MODULES,
    .run = run_deduplicate_batch_functions,
};
