// Custom syntax that ops of several dialects share.
#include "text/parser.h"
#include "text/printer.h"

bool parse_return_like(Parser *parser, OpState *state) {
  return parse_optional_attrs(parser, &state->attrs) &&
         parse_typed_operands(parser, &state->operands) &&
         parse_optional_attrs(parser, &state->attrs);
}

void print_return_like(Printer *printer, Op *op) {
  print_attrs(printer, op->attrs, NULL);
  print_typed_values(printer, op->operands);
}

bool parse_functional(Parser *parser, OpState *state) {
  Operands operands = {0};
  return parse_paren_operands(parser, &operands) && parse_optional_attrs(parser, &state->attrs) &&
         parse_functional_type(parser, operands, state);
}

void print_functional(Printer *printer, Op *op) {
  print_text(printer, "(");
  print_values(printer, op->operands);
  print_text(printer, ")");
  print_attrs(printer, op->attrs, NULL);
  print_text(printer, " : ");
  print_functional_type(printer, op);
}

bool parse_conversion(Parser *parser, OpState *state) {
  Operand operand;
  return parse_operand(parser, &operand) && parse_optional_attrs(parser, &state->attrs) &&
         resolve_operand(parser, operand, parse_colon_type(parser), &state->operands) &&
         parse_token(parser, "to") && state_add_result(parser, state, parse_type(parser));
}

void print_conversion(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_value(printer, op_operand(op, 0));
  print_attrs(printer, op->attrs, NULL);
  print_text(printer, " : ");
  print_type(printer, operand_type(op, 0));
  print_text(printer, " to ");
  print_type(printer, result_type(op, 0));
}
