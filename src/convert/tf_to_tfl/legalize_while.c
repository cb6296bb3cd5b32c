// Turns tf.While and tf.WhileRegion into tfl.while, and tf.IfRegion and tf.CaseRegion into tfl.if.
//
//   "tf.While"(%x) {cond = @c, body = @b}  =>  "tfl.while"(%x) ({ call @c }, { call @b })
#include "dialects/tfl/tfl.h"
#include "passes/tf/control_flow/editing.h"

static void call_in_region(Op *loop, int index, Op *func) {
  Block *block = region_add_block(loop->context, op_region(loop, index), func_type(func)->inputs);
  Builder builder = builder_at_end(block, loop->loc);
  Op *call = build_op(&builder, OP_FUNC_call, block->args, func_type(func)->results,
                      ATTRS({"callee", symbol_ref(func)}));
  build_op(&builder, OP_TFL_yield, call->results, NO_TYPES, NO_ATTRS);
  symbol_set_public(func, false);
}

static void take_region(Region *region, Op *from, int index) {
  op_set_kind(op_body(from, index)->last, OP_TFL_yield);
  region_take_blocks(region, op_region(from, index));
}

// The branches from `first` up to `end`, chosen by halving. The last takes any index out of range.
static Values choose_branch(Builder *builder, Arena *arena, Op *op, Value *index, int first,
                            int end) {
  int middle = (first + end) / 2;
  Value *is_early =
      build(builder, OP_TFL_less, VALUES(index, tfl_i32(builder, middle)),
            type_with_element(index->type, type_of_dtype(op->context, DT_BOOL)), NO_ATTRS);
  Op *choice =
      build_op(builder, OP_TFL_if, VALUES(is_early), types_of(arena, op->results), NO_ATTRS);
  for (int side = 0; side < 2; side++) {
    int from = side ? middle : first, to = side ? end : middle;
    if (to - from == 1) {
      take_region(op_region(choice, side), op, from);
      continue;
    }
    Builder inner =
        builder_at_end(region_add_block(op->context, op_region(choice, side), NO_TYPES), op->loc);
    build_op(&inner, OP_TFL_yield, choose_branch(&inner, arena, op, index, from, to), NO_TYPES,
             NO_ATTRS);
  }
  return choice->results;
}

static void legalize_case(Arena *arena, Op *op) {
  Builder builder = builder_before(op);
  Value *index = op_operand(op, 0), *last = tfl_i32(&builder, op->regions.count - 1);
  Type truth = type_with_element(index->type, type_of_dtype(op->context, DT_BOOL));
  Value *is_negative =
      build(&builder, OP_TFL_less, VALUES(index, tfl_i32(&builder, 0)), truth, NO_ATTRS);
  index =
      build(&builder, OP_TFL_select_v2, VALUES(is_negative, last, index), index->type, NO_ATTRS);
  op_replace(op, choose_branch(&builder, arena, op, index, 0, op->regions.count));
}

static bool legalize(Arena *arena, Op *op) {
  if (op->id == OP_TF_WhileRegion && !drop_forwarded_arguments(op)) return false;
  Builder builder = builder_before(op);
  Op *replacement = build_op(
      &builder, is_loop(op) ? OP_TFL_while : OP_TFL_if, op->operands, types_of(arena, op->results),
      ATTRS({"is_stateless", is_loop(op) ? op_attr(op, "is_stateless") : NULL}));
  Ops callees = tf_callees(arena, op);
  for (int i = 0; i < callees.count; i++) call_in_region(replacement, i, callees.items[i]);
  for (int i = 0; i < op->regions.count; i++) take_region(op_region(replacement, i), op, i);
  return op_replace(op, replacement->results);
}

static bool legalize_while(PassRun *run) {
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (op->id == OP_TF_CaseRegion && op->regions.count > 1) legalize_case(run->scratch, op);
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
