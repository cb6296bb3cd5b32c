// Removes the variables of a tf.WhileRegion that nothing depends on, with the ops that update them.
//
//   %r:2 = "tf.WhileRegion"(%a, %b) ({...}, {          %r = "tf.WhileRegion"(%b) ({...}, {
//     "tf.Yield"(f(%arg0), g(%arg1)) })          =>      "tf.Yield"(g(%arg1)) })
//   return %r#1                                        return %r
#include "analysis/dataflow.h"
#include "passes/tf/control_flow/editing.h"

typedef struct {
  Arena *arena;
  Block *body;
  PtrMap needed; // Ops and arguments of the body.
  Values pending;
} Liveness;

static void need_op(Liveness *liveness, Op *op) {
  if (!map_add(&liveness->needed, op)) return;
  vec_extend(liveness->arena, &liveness->pending, op_inputs(liveness->arena, op));
}

static void spread(Liveness *liveness) {
  while (liveness->pending.count) {
    Value *value = vec_pop(&liveness->pending);
    if (value_block(value) != liveness->body) continue;
    if (value->op)
      need_op(liveness, value->op);
    else if (map_add(&liveness->needed, value))
      vec_push(liveness->arena, &liveness->pending, op_operand(liveness->body->last, value->index));
  }
}

static bool condition_needs(const Op *loop, int index) {
  Value *arg = block_arg(op_body(loop, 0), index);
  Values forwarded = forwarded_by_condition(loop);
  return forwarded.count ? forwarded.items[index] != arg || !value_has_one_use(arg) : !!arg->uses;
}

static void prune_loop(Arena *arena, Op *loop) {
  Block *body = op_body(loop, 1);
  Liveness liveness = {arena, body, {.arena = arena}, {0}};
  FOR_EACH(arg, body->args) {
    if (op_result(loop, arg->index)->uses || condition_needs(loop, arg->index))
      vec_push(arena, &liveness.pending, arg);
  }
  FOR_OPS(op, body) {
    if (op != body->last && tf_may_have_effects(op)) need_op(&liveness, op);
  }
  spread(&liveness);

  bool *erase = NEW_ARRAY(arena, bool, body->args.count);
  FOR_EACH(arg, body->args) {
    erase[arg->index] = !map_has(&liveness.needed, arg);
    if (erase[arg->index]) op_set_operand(body->last, arg->index, arg);
  }
  FOR_OPS_REVERSED(op, body) {
    if (op != body->last && !map_has(&liveness.needed, op)) op_erase(op);
  }
  erase_loop_variables(arena, loop, erase);
}

static bool remove_unused_while_results(PassRun *run) {
  // A later or outer loop may be all that uses the results of another.
  Ops ops = ops_postorder(run->scratch, run->op);
  while (ops.count) {
    Op *op = vec_pop(&ops);
    if (!op->erased && op->id == OP_TF_WhileRegion) prune_loop(run->scratch, op);
  }
  return true;
}

const Pass tf_remove_unused_while_results_pass = {
    .name = "tf-remove-unused-while-results",
    .summary = "Remove the loop variables that nothing depends on",
    .anchor = ON_FUNCTIONS,
    .run = remove_unused_while_results,
};
