// The custom syntax of the builtin ops.
#include "dialects/builtin/hooks.h"
#include "text/parser.h"
#include "text/printer.h"

// module @name attributes {...} { ... }
bool parse_module(Parser *parser, OpState *state) {
  if (parser_at_sigil(parser, '@') &&
      !state_add_attr(parser, state, "sym_name", parse_symbol_name(parser)))
    return false;
  if (!parse_optional_keyword_attrs(parser, &state->attrs)) return false;
  Region *body = parse_region(parser, state, NO_ARGUMENTS);
  if (body && !body->first) region_add_block(parser_context(parser), body, NO_TYPES);
  return body != NULL;
}

void print_module(Printer *printer, Op *op) {
  if (op_has_attr(op, "sym_name")) {
    print_text(printer, " ");
    print_symbol_name(printer, symbol_name(op));
  }
  print_keyword_attrs(printer, op->attrs, ELIDE("sym_name"));
  print_text(printer, " ");
  print_region(printer, op_region(op, 0), 0);
}

// builtin.unrealized_conversion_cast %a : type to type {...}
bool parse_unrealized_cast(Parser *parser, OpState *state) {
  return parse_typed_operands(parser, &state->operands) && parse_token(parser, "to") &&
         parse_types(parser, &state->results) && parse_optional_attrs(parser, &state->attrs);
}

void print_unrealized_cast(Printer *printer, Op *op) {
  print_typed_values(printer, op->operands);
  print_text(printer, " to ");
  print_value_types(printer, op->results);
  print_attrs(printer, op->attrs, NULL);
}
