// Lowers branches, loops and calls.
#include "convert/to_exec/patterns.h"
#include "dialects/func/func.h"

static OpId control_kind(const Op *op) {
  if (op_is(op, OP_TF_If) || op_is(op, OP_TF_IfRegion)) return OP_EXEC_if;
  return op_is(op, OP_TF_Case) || op_is(op, OP_TF_CaseRegion) ? OP_EXEC_case : OP_EXEC_while;
}

static Op *build_control(Builder *builder, const Op *op, Arena *scratch, int region_count) {
  OpId kind = control_kind(op);
  Values operands = kind == OP_EXEC_while ? op->operands : SUBLIST(op->operands, 0, 1);
  Op *control = build_op(builder, kind, operands, types_of(scratch, op->results), NO_ATTRS);
  while (control->regions.count < region_count) op_add_region(control);
  return control;
}

// A loop's condition may pass the state on to the body, but only as it is.
static bool forwards_plainly(const Block *condition) {
  Values yielded = condition->last->operands;
  return yielded.count == 1 ||
         values_equal(SUBLIST(yielded, 1, yielded.count - 1), condition->args);
}

PATTERN(adopt_regions) {
  bool is_loop = op_is(op, OP_TF_WhileRegion);
  if (is_loop && !forwards_plainly(op_body(op, 0))) return false;
  Op *control = build_control(builder, op, scratch, op->regions.count);
  for (int i = 0; i < op->regions.count; i++) {
    region_take_blocks(op_region(control, i), op_region(op, i));
    op_set_kind(op_body(control, i)->last, OP_EXEC_yield);
  }
  Op *first_yield = op_body(control, 0)->last;
  if (is_loop) op_set_operands(first_yield, VALUES(op_operand(first_yield, 0)));
  return op_replace(op, control->results);
}

static Values build_call(Builder *builder, const Op *callee, Values arguments, Types results) {
  NamedAttrs attrs = ATTRS({"callee", symbol_ref(callee)});
  return build_op(builder, OP_EXEC_call, arguments, results, attrs)->results;
}

PATTERN(call_from_regions) {
  Ops callees = tf_callees(scratch, op);
  Op *control = build_control(builder, op, scratch, callees.count);
  bool is_loop = op_is(control, OP_EXEC_while);
  for (int i = 0; i < callees.count; i++) {
    Type type = func_type(callees.items[i]);
    Block *block =
        region_add_block(op->context, op_region(control, i), is_loop ? type->inputs : NO_TYPES);
    Builder inside = builder_at_end(block, op->loc);
    Values arguments = is_loop ? block->args : tf_call_arguments(op);
    build_op(&inside, OP_EXEC_yield,
             build_call(&inside, callees.items[i], arguments, type->results), NO_TYPES, NO_ATTRS);
  }
  return op_replace(op, control->results);
}

PATTERN(call) {
  Ops callees = tf_callees(scratch, op);
  if (op_is(op, OP_TF_BatchFunction)) vec_push(scratch, &callees, op_callee(op, "f"));
  if (callees.count != 1 || !callees.items[0]) return false;
  Types results = types_of(scratch, op->results);
  return op_replace(op, build_call(builder, callees.items[0], op->operands, results));
}

#include "convert/tf_to_exec/control.rules.inc"
