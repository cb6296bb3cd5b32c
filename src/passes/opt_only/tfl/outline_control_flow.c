// Moves the regions of tfl.while and tfl.if into functions, which become subgraphs of the file.
//
//   "tfl.while"(%x) ({ ... }, {               "tfl.while"(%x, %step) ({ call @tfl.while_cond }, {
//     %0 = tfl.add %arg, %step          =>      %0:2 = func.call @tfl.while_body(%arg0, %arg1)
//     "tfl.yield"(%0) })                        "tfl.yield"(%0#0, %0#1) })
#include "dialects/tf/tf.h"
#include "dialects/tfl/ids.h"
#include "ir/verify.h"
#include "passes/tf/control_flow/outline.h"
#include "rewrite/pass.h"

static bool only_calls(const Op *op) {
  FOR_EACH(region, op->regions) {
    Block *block = region->first;
    if (block && (block->first->id != OP_FUNC_call || block->first->next != block->last))
      return false;
  }
  return true;
}

// The region becomes a call on its own arguments, if it has any, or else on `captured`.
static void outline(Arena *arena, Op *op, int index, const char *name, Values captured) {
  Op *func = outline_region(arena, op_region(op, index), name, captured);
  symbol_insert(symbol_table_of(op), func, NULL);
  bool has_args = op->id == OP_TFL_while;
  Types args = has_args ? func_type(func)->inputs : NO_TYPES;
  Builder builder =
      builder_at_end(region_add_block(op->context, op_region(op, index), args), op->loc);
  Op *call = build_op(&builder, OP_FUNC_call, has_args ? builder.block->args : captured,
                      func_type(func)->results, ATTRS({"callee", symbol_ref(func)}));
  build_op(&builder, OP_TFL_yield, call->results, NO_TYPES, NO_ATTRS);
}

// The body must give each variable back in the type that it takes it in.
static void cast_yielded(Block *body) {
  Builder builder = builder_before(body->last);
  FOR_EACH(arg, body->args) {
    Value *yielded = op_operand(body->last, arg->index);
    if (yielded->type == arg->type) continue;
    Value *cast = build(&builder, OP_TFL_cast, VALUES(yielded), arg->type, NO_ATTRS);
    if (!op_is_valid(cast->op)) op_set_kind(cast->op, OP_TF_Cast);
    op_set_operand(body->last, arg->index, cast);
  }
}

static void outline_loop(Arena *arena, OpNamer *namer, Op *loop) {
  Values captured = sink_constants(arena, loop->regions);
  if (!captured.count && only_calls(loop)) return;
  cast_yielded(op_body(loop, 1));
  FOR_EACH(value, captured) {
    op_add_operand(op_body(loop, 1)->last, value);
    op_add_operand(loop, value);
    op_add_result(loop, value->type);
  }
  const char *stem = unique_op_name(namer, loop);
  outline(arena, loop, 0, format(arena, "%s_cond", stem), captured);
  outline(arena, loop, 1, format(arena, "%s_body", stem), captured);
}

static void outline_branches(Arena *arena, OpNamer *namer, Op *op) {
  if (only_calls(op)) return;
  Values captured = captured_values(arena, op->regions);
  const char *stem = unique_op_name(namer, op);
  outline(arena, op, 0, format(arena, "%s_then", stem), captured);
  if (op_body(op, 1)) outline(arena, op, 1, format(arena, "%s_else", stem), captured);
}

static bool outline_all(PassRun *run, OpId id, void (*outline_one)(Arena *, OpNamer *, Op *)) {
  OpNamer namer = {{{.arena = run->scratch}}};
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (op->id != id) continue;
    if (!verify_limits(op, CHECK_RUNTIME)) return false;
    outline_one(run->scratch, &namer, op);
  }
  return true;
}

static bool outline_loops(PassRun *run) { return outline_all(run, OP_TFL_while, outline_loop); }

static bool outline_ifs(PassRun *run) { return outline_all(run, OP_TFL_if, outline_branches); }

const Pass tfl_while_loop_outline_pass = {
    .name = "tfl-while-loop-outline",
    .summary = "Move the regions of tfl.while into functions",
    .anchor = ON_MODULES,
    .run = outline_loops,
};

const Pass tfl_if_outline_pass = {
    .name = "tfl-if-outline",
    .summary = "Move the regions of tfl.if into functions",
    .anchor = ON_MODULES,
    .run = outline_ifs,
};
