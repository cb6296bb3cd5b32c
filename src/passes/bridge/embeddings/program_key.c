// Hands the compiled program's key to the host ops that prepare SparseCore's input.
//
//   "tf.GetMinibatchSplits"(%none) {mini_batch_splits}      %status, %key = "tf._TPUCompileMlir"()
//   %status, %key = "tf._TPUCompileMlir"()             =>   "tf.GetMinibatchSplits"(%key)
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool needs_key(const Op *op) {
  return op->operands.count &&
         (op_has_attr(op, "mini_batch_splits") || op_has_attr(op, "mini_batch_in_csr"));
}

// The op itself, or one directly in it if it is a launch. NULL if neither compiles.
static Op *compilation_in(Op *op) {
  if (op->id == OP_TF_DEVICE_launch)
    FOR_OPS(nested, op_body(op, 0))
      if (nested->id == OP_TF__TPUCompileMlir) return nested;
  return op->id == OP_TF__TPUCompileMlir ? op : NULL;
}

// The compilation, or the launch of one, in the innermost block around `op` that has any.
static Op *nearest_compilation(const Op *op, const Op *func) {
  for (; op != func; op = op_parent(op))
    FOR_OPS(sibling, op->block)
      if (compilation_in(sibling)) return sibling;
  return NULL;
}

// Leaves in the launch what does not depend on a key, and returns a launch of the rest.
static Op *split_launch(Arena *arena, Op *launch) {
  OpSet late = op_set(arena);
  Ops early = {0};
  FOR_EACH(op, body_ops(arena, op_body(launch, 0))) {
    bool is_late = needs_key(op) || (late.list.count && tf_may_have_effects(op));
    FOR_NESTED_OPS(nested, op) is_late |= needs_key(nested);
    FOR_EACH(input, op_inputs(arena, op)) is_late |= op_set_has(&late, input->op);
    if (is_late)
      op_set_add(&late, op);
    else
      vec_push(arena, &early, op);
  }
  Builder builder = builder_after(launch);
  Op *first = build_launch(&builder, tf_device(launch));
  Op *second = build_launch(&builder, tf_device(launch));
  device_op_dissolve(launch);
  device_op_adopt(arena, second, late.list);
  device_op_adopt(arena, first, early);
  return second;
}

static Value *key_of(Op *holder) {
  Value *key = op_result(compilation_in(holder), 1);
  if (key->op == holder) return key;
  FOR_USES(use, key)
    if (use->op == op_body(holder, 0)->last) return op_result(holder, use_index(use));
  return device_op_yield(holder, key);
}

static bool run_embedding_program_key(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (!needs_key(op)) continue;
    Op *holder = nearest_compilation(op, run->op);
    if (!holder || compilation_in(holder)->results.count < 2)
      return op_error(op, "needs the key of a program, and no tf._TPUCompileMlir gives one");
    Op *user = op_ancestor_in(op, holder->block);
    if (op_is_before(user, holder)) {
      if (user->id == OP_TF_DEVICE_launch) user = split_launch(run->scratch, user);
      op_move_after(user, holder);
      sink_users_below(run->scratch, user);
      if (op_is_before(user, holder))
        return op_error(op, "needs the key of a compilation that depends on it");
    }
    op_set_operand(op, 0, key_of(holder));
  }
  return true;
}

const Pass embedding_program_key_pass = {
    .name = "tf-embedding-program-key",
    .summary = "Give the program's key to the ops that prepare SparseCore's input",
    .anchor = ON_FUNCTIONS,
    .run = run_embedding_program_key,
};
