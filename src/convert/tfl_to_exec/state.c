// Lowers the builtins for control flow, variables and tables.
#include "convert/tfl_to_exec/patterns.h"

static void take_regions(Op *control, Op *op) {
  for (int i = 0; i < 2; i++) {
    region_take_blocks(op_region(control, i), op_region(op, i));
    if (op_body(control, i)) {
      op_set_kind(op_body(control, i)->last, OP_EXEC_yield);
    } else {
      Block *block = region_add_block(op->context, op_region(control, i), NO_TYPES);
      build_op((Builder[]){builder_at_end(block, op->loc)}, OP_EXEC_yield, NO_VALUES, NO_TYPES,
               NO_ATTRS);
    }
  }
}

PATTERN(loop) {
  if (op_body(op, 1)->last->operands.count != op->results.count) return false;
  Op *test = op_body(op, 0)->last;
  op_set_operand(test, 0, exec_scalar((Builder[]){builder_before(test)}, op_operand(test, 0)));
  Op *loop =
      build_op(builder, OP_EXEC_while, op->operands, types_of(scratch, op->results), NO_ATTRS);
  take_regions(loop, op);
  return op_replace(op, loop->results);
}

PATTERN(branch) {
  Op *branch = build_op(builder, OP_EXEC_if, VALUES(exec_scalar(builder, op_operand(op, 0))),
                        types_of(scratch, op->results), NO_ATTRS);
  take_regions(branch, op);
  return op_replace(op, branch->results);
}

// LiteRT has no local variables: even an empty name is one to share by.
static Attr variable_name(Arena *scratch, const Op *op) {
  return attr_string(op->context, format(scratch, "%.*s/%.*s", STR_ARG(op_string(op, "container")),
                                         STR_ARG(op_string(op, "shared_name"))));
}

static Attr table_name(Arena *scratch, const Op *op) {
  return attr_string(op->context, format(scratch, "table_%lld", (long long)op_int(op, "table_id")));
}

#include "convert/tfl_to_exec/state.rules.inc"
