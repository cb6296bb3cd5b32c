// Lowers branches, loops and calls.
#include "convert/tf_to_exec/state.h"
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

// Calls the function on the rows of the arguments, and stacks its results.
PATTERN(map_rows) {
  Op *callee = symbol_lookup(op, op_attr(op, "f"));
  Values mapped = op_group(op, "arguments");
  if (!op_is(callee, OP_FUNC_func) || !mapped.count ||
      func_type(callee)->results.count != op->results.count ||
      func_type(callee)->inputs.count != op->operands.count)
    return false;
  Attrs shapes = op_attr(op, "output_shapes")->items;
  if (shapes.count != op->results.count) return false;
  Value *count = exec_dim(builder, mapped.items[0], 0), *any_shape = exec_int(builder, -1);
  FOR_EACH(x, mapped)
    exec_assert(builder, EXEC(builder, equal, exec_dim(builder, x, 0), count),
                "the numbers of rows differ");
  Values lists = {0}, arguments = {0}, next = {0}, results = {0};
  FOR_EACH(result, op->results)
    vec_push(scratch, &lists, list_for(builder, result, any_shape, count));
  CountedLoop loop = loop_open(builder, scratch, count, lists);
  FOR_EACH(x, mapped)
    vec_push(scratch, &arguments, EXEC(&loop.body, gather, x, loop.step, exec_int(&loop.body, 0)));
  vec_extend(scratch, &arguments, op_group(op, "captured_inputs"));
  FOR_EACH(row, build_call(&loop.body, callee, arguments, func_type(callee)->results))
    vec_push(scratch, &next,
             EXEC(&loop.body, list_set, loop.state.items[row->index], loop.step, row));
  lists = loop_close(&loop, scratch, next);
  FOR_EACH(result, op->results) {
    Value *shape = shape_value(builder, shapes.items[result->index]);
    vec_push(scratch, &results,
             build(builder, OP_EXEC_list_gather, VALUES(lists.items[result->index], shape),
                   result->type, NO_ATTRS));
  }
  return op_replace(op, results);
}

PATTERN(print_tensors) {
  Value *text = tf_const_string(builder, op_string(op, "message"));
  FOR_EACH(x, op_group(op, "data")) {
    NamedAttrs attrs = ATTRS({"summarize", op_attr(op, "summarize")});
    text = EXEC(builder, add, text, build(builder, OP_EXEC_string_summary, VALUES(x), NULL, attrs));
  }
  text = EXEC(builder, add, text, tf_const_string(builder, str("\n")));
  build_op(builder, OP_EXEC_print, VALUES(text), NO_TYPES,
           ATTRS({"limit", op_attr(op, "first_n")}));
  return op_replace_with(op, op_operand(op, 0));
}

// Past the end if it is not there.
static int position_of_cpu(Attr names) {
  int position = 0;
  while (position < names->items.count && !attr_is_string(names->items.items[position], "CPU"))
    position++;
  return position;
}

#include "convert/tf_to_exec/control.rules.inc"
