// Gives the lookups of a loop's body, its dense work and its updates a cluster each.
//
//   func.func @body(%x) {                       func.func @body(%x) {
//     ... {_embedding_pipelining = "forward"}     call @_func_non_tpu, call @_func_sc_forward,
//     ...                                  =>     call @_func_core_tpu, call @_func_sc_backward
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "passes/bridge/embeddings/stages.h"
#include "rewrite/pass.h"

static bool run_embedding_sequencing(PassRun *run) {
  static const char *const names[] = {"_func_non_tpu", "_func_sc_forward", "_func_core_tpu",
                                      "_func_sc_backward"};
  Arena *arena = run->scratch;
  FOR_EACH(func, embedding_loop_bodies(arena, run->op)) {
    EmbeddingLoop loop;
    Extracted stages[STAGE_COUNT];
    if (!analyze_embedding_loop(arena, func, &loop)) return false;
    extract_stages(&loop, names, stages);
    Ops old = body_ops(arena, func_body(func));
    Op *end = func_return(func);
    Builder builder = builder_before(end);
    PtrMap values = {.arena = arena};
    for (int stage = 0; stage < STAGE_COUNT; stage++)
      call_stage(arena, &builder, &stages[stage], &values);
    for (int i = 0; i < end->operands.count; i++)
      op_set_operand(end, i, mapped(&values, op_operand(end, i)));
    while (old.count) op_erase(vec_pop(&old));
  }
  return true;
}

const Pass embedding_sequencing_pass = {
    .name = "tf-embedding-sequencing",
    .summary = "Split a loop's body into lookups, dense work and updates, which run in turn",
    .anchor = ON_MODULES,
    .run = run_embedding_sequencing,
};
