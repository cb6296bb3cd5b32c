#include "passes/mlrt/loops.h"

bool loop_of(Op *op, Loop *loop) {
  if (op->id != OP_TF_While) return false;
  Op *cond = op_callee(op, "cond"), *body = op_callee(op, "body");
  if (!cond || !body || !func_return(cond) || !func_return(body)) return false;
  *loop = (Loop){op, cond, body, func_body(body)->args, func_return(body)->operands};
  int count = op->operands.count;
  return loop->args.count == count && loop->next.count == count && op->results.count == count &&
         func_body(cond)->args.count == count && func_return(cond)->operands.count == 1;
}

bool may_write(const SideEffects *effects, const Op *op) {
  FOR_EACH(access, accesses_of(effects->accesses, op))
    if (access.kind == ACCESS_WRITE) return true;
  return false;
}

bool iterations_may_overlap(const SideEffects *effects, const Loop *loop) {
  FOR_OPS(op, func_body(loop->cond))
    if (has_effects(effects, op)) return false;
  FOR_OPS(op, func_body(loop->body))
    if (may_write(effects, op) && op->id != OP_TF_TensorArrayWriteV3) return false;
  return true;
}
