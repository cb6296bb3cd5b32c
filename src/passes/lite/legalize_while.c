// Turns tf.While and tf.WhileRegion into tfl.while, and tf.IfRegion into tfl.if.
//
//   "tf.While"(%x) {cond = @c, body = @b}  =>  "tfl.while"(%x) ({ call @c }, { call @b })
#include "dialects/tfl/ids.h"
#include "passes/control_flow/editing.h"

static void call_in_region(Op *loop, int index, Op *func) {
  Block *block = region_add_block(loop->context, op_region(loop, index), func_type(func)->inputs);
  Builder builder = builder_at_end(block, loop->loc);
  Op *call = build_op(&builder, OP_FUNC_call, block->args, func_type(func)->results,
                      ATTRS({"callee", symbol_ref(func)}));
  build_op(&builder, OP_TFL_yield, call->results, NO_TYPES, NO_ATTRS);
  symbol_set_public(func, false);
}

static bool legalize(Arena *arena, Op *op) {
  if (op->id == OP_TF_WhileRegion && !drop_forwarded_arguments(op)) return false;
  Builder builder = builder_before(op);
  Op *replacement = build_op(
      &builder, is_loop(op) ? OP_TFL_while : OP_TFL_if, op->operands, types_of(arena, op->results),
      ATTRS({"is_stateless", is_loop(op) ? op_attr(op, "is_stateless") : NULL}));
  Ops callees = tf_callees(arena, op);
  for (int i = 0; i < callees.count; i++) call_in_region(replacement, i, callees.items[i]);
  for (int i = 0; i < op->regions.count; i++) {
    op_set_kind(op_body(op, i)->last, OP_TFL_yield);
    region_take_blocks(op_region(replacement, i), op_region(op, i));
  }
  return op_replace(op, replacement->results);
}

static bool legalize_while(PassRun *run) {
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if ((is_loop(op) || op->id == OP_TF_IfRegion) && !legalize(run->scratch, op)) return false;
  }
  return true;
}

const Pass tfl_legalize_tf_while_pass = {
    .name = "tfl-legalize-tf-while",
    .summary = "Turn TensorFlow's loops, and its branches with regions, into LiteRT's",
    .anchor = ON_MODULES,
    .run = legalize_while,
};
