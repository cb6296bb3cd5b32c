// Starts the compilations of a function before its other work, where their operands allow it.
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool only_compiles(const Op *op) {
  if (op->id != OP_TF_DEVICE_launch) return op->id == OP_TF__TPUCompileMlir;
  const Op *first = op_body(op, 0)->first;
  return first->id == OP_TF__TPUCompileMlir && !first->next->next;
}

// Bare compilations come first, and then launches, each kind in its old order.
static bool run_move_compile_to_front(PassRun *run) {
  Block *body = func_body(run->op);
  for (int launches = 1; body && launches >= 0; launches--) {
    Ops moved = {0};
    FOR_OPS(op, body) {
      bool is_ready = only_compiles(op) && (op->id == OP_TF_DEVICE_launch) == launches;
      if (is_ready)
        FOR_EACH(input, op_inputs(run->scratch, op)) is_ready &= !input->op;
      if (is_ready) vec_push(run->scratch, &moved, op);
    }
    while (moved.count) {
      Op *op = vec_pop(&moved);
      if (op != body->first) op_move_before(op, body->first);
    }
  }
  return true;
}

const Pass move_compile_to_front_pass = {
    .name = "tf-move-tpu-compile-to-front",
    .summary = "Move the compilations that need nothing to the start of their function",
    .anchor = ON_FUNCTIONS,
    .run = run_move_compile_to_front,
};
