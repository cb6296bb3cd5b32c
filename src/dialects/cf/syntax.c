// The custom syntax of branches:
//
//   cf.br ^bb1(%a : type)
//   cf.cond_br %condition, ^bb1(%a : type), ^bb2
#include "dialects/cf/cf.h"
#include "dialects/cf/hooks.h"
#include "text/parser.h"
#include "text/printer.h"

static bool parse_target(Parser *parser, OpState *state) {
  return parse_successor(parser, state) &&
         (!parse_if(parser, "(") ||
          (parse_typed_operands(parser, &state->operands) && parse_token(parser, ")")));
}

static void print_target(Printer *printer, const Op *op, int successor) {
  Values operands = branch_operands(op, successor);
  print_successor(printer, op->successors.items[successor]);
  if (!operands.count) return;
  print_text(printer, "(");
  print_values(printer, operands);
  print_text(printer, " : ");
  print_value_types(printer, operands);
  print_text(printer, ")");
}

bool parse_br(Parser *parser, OpState *state) {
  return parse_target(parser, state) && parse_optional_attrs(parser, &state->attrs);
}

void print_br(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_target(printer, op, 0);
  print_attrs(printer, op->attrs, NULL);
}

bool parse_cond_br(Parser *parser, OpState *state) {
  Context *context = parser_context(parser);
  Operand condition;
  if (!parse_operand(parser, &condition) ||
      !resolve_operand(parser, condition, type_of_dtype(context, DT_BOOL), &state->operands) ||
      !parse_token(parser, ",") || !parse_target(parser, state))
    return false;
  int first_false = state->operands.count;
  if (!parse_token(parser, ",") || !parse_br(parser, state)) return false;
  Ints sizes = INTS(1, first_false - 1, state->operands.count - first_false);
  return state_add_attr(parser, state, "operandSegmentSizes",
                        attr_dense_int_array(context, DT_I32, sizes));
}

void print_cond_br(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_value(printer, op_operand(op, 0));
  for (int successor = 0; successor < 2; successor++) {
    print_text(printer, ", ");
    print_target(printer, op, successor);
  }
  print_attrs(printer, op->attrs, ELIDE("operandSegmentSizes"));
}
