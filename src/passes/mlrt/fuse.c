// Merges ops of the interpreter, so that it dispatches fewer.
//
//   %a = tf_mlrt.await %f          %r:2 = tf_mlrt.await_all %f, %g
//   %b = tf_mlrt.await %g    =>    tf_mlrt.promise_return %p, %r#0
//   tf_mlrt.promise %p, %a
//   return
#include "passes/mlrt/mlrt.h"

// One op of the kind `merged` takes the place of the first, with the operands and results of all.
static void merge(Arena *arena, Ops ops, OpId merged, NamedAttrs attrs) {
  if (ops.count < 2) return;
  Values operands = {0};
  Types types = {0};
  FOR_EACH(op, ops) {
    vec_extend(arena, &operands, op->operands);
    vec_extend(arena, &types, types_of(arena, op->results));
  }
  Builder builder = builder_before(ops.items[0]);
  Values results = build_op(&builder, merged, operands, types, attrs)->results;
  int taken = 0;
  FOR_EACH(op, ops) {
    int count = op->results.count;
    op_replace(op, SUBLIST(results, taken, count));
    taken += count;
  }
}

static void merge_neighbours(Arena *arena, Block *block, OpId single, OpId merged) {
  for (Op *op = block->first; op;) {
    Ops run = {0};
    for (; op_is(op, single); op = op->next) vec_push(arena, &run, op);
    if (!run.count) op = op->next;
    merge(arena, run, merged, NO_ATTRS);
  }
}

// Reads move up to the first, but not above anything that may set a resource.
static void merge_resource_reads(Arena *arena, Block *block) {
  for (Op *op = block->first; op; op = op ? op->next : NULL) {
    Ops reads = {0};
    Ints indices = {0};
    for (; op && op->id != OP_TF_MLRT_set_resource && op->id != OP_FUNC_call; op = op->next) {
      if (op->id != OP_TF_MLRT_get_resource) continue;
      vec_push(arena, &reads, op);
      vec_extend(arena, &indices, op_ints(arena, op, "indices"));
    }
    merge(arena, reads, OP_TF_MLRT_get_resource,
          ATTRS({"indices", attr_int_array(block->context, indices)}));
  }
}

static void merge_last_promise(Block *block) {
  Op *end = block->last;
  if (!op_is(end, OP_FUNC_return) || end->operands.count ||
      !op_is(end->previous, OP_TF_MLRT_promise))
    return;
  op_set_kind(end->previous, OP_TF_MLRT_promise_return);
  op_erase(end);
}

static bool fuse(PassRun *run) {
  FOR_BLOCKS(block, op_region(run->op, 0)) {
    merge_resource_reads(run->scratch, block);
    merge_neighbours(run->scratch, block, OP_TF_MLRT_await, OP_TF_MLRT_await_all);
    merge_neighbours(run->scratch, block, OP_MLRT_await_handle, OP_MLRT_await_all_handle);
    merge_last_promise(block);
  }
  return true;
}

const Pass tf_mlrt_fuse_pass = {
    .name = "tf-mlrt-fuse",
    .summary = "Merge neighbouring waits, resource reads, and a promise with its return",
    .anchor = ON_FUNCTIONS,
    .run = fuse,
};
